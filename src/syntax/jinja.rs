//! The part of Jinja that cloud-init's config mostly uses: `{{ v1.local_hostname }}`.

use serde_json::Value as Json;

/// Stands for an expression that was not worked out. It is plain text to YAML.
pub const UNKNOWN: &str = "nodevet-unrendered";
const MAX_VALUE: usize = 256;

/// What follows cloud-init's header; `None` without one.
pub fn body(text: &str) -> Option<&str> {
    let (header, body) = text.split_once('\n')?;
    let header: String = header.split_ascii_whitespace().collect();
    header.eq_ignore_ascii_case("##template:jinja").then_some(body)
}

/// Fills in plain variables from instance data, and keeps every line in its place. The lines of a
/// statement or a comment go, and the values between a statement and its end become `UNKNOWN`.
pub fn render(template: &str, data: &Json) -> String {
    let (mut rendered, mut depth) = (String::new(), 0_usize);
    for line in template.lines() {
        let statements = line.split("{%").skip(1).map(|it| it.trim_start_matches(['-', '+', ' ']));
        for statement in statements {
            depth += usize::from(statement.starts_with("if") || statement.starts_with("for"));
            depth = depth.saturating_sub(usize::from(statement.starts_with("end")));
        }
        let is_decided = depth == 0 && !line.contains("{%");
        match line.split_once(": ") {
            _ if ["{%", "{#"].iter().any(|it| line.trim_start().starts_with(it)) => {}
            Some((key, _)) if !is_decided && !key.contains('{') => {
                rendered += &format!("{key}: {UNKNOWN}")
            }
            _ if !is_decided && line.trim_start().starts_with("- ") => {
                rendered += &fill(line, &Json::Null).replacen("- ", &format!("- {UNKNOWN} "), 1)
            }
            _ => rendered += &fill(line, data),
        }
        rendered.push('\n');
    }
    rendered
}

fn fill(mut line: &str, data: &Json) -> String {
    let mut filled = String::new();
    while let Some((before, rest)) = line.split_once("{{")
        && let Some((expression, after)) = rest.split_once("}}")
    {
        filled += before;
        filled += look_up(expression.trim(), data).unwrap_or(UNKNOWN);
        line = after;
    }
    filled + line
}

/// The keys of `v1` stand at the top too, and `_` stands for a key's `-`.
fn look_up<'a>(path: &str, data: &'a Json) -> Option<&'a str> {
    let below = |top: &'a Json| {
        path.split('.')
            .try_fold(top, |node, key| node.get(key).or_else(|| node.get(key.replace('_', "-"))))
    };
    let value = below(data).or_else(|| below(&data["v1"]))?.as_str()?;
    Some(value).filter(|it| it.len() <= MAX_VALUE && !it.contains(char::is_whitespace))
}
