//! gcfg
