use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct RuntimeConfig {
    /// Where it keeps images and containers.
    pub directories: Vec<String>,
}
