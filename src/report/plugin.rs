//! One line and an exit code, for Nagios and for node-problem-detector.

use super::{Report, printable};
use crate::check::Status;

/// node-problem-detector cuts a plugin's output here, by default.
const NPD_BYTES: usize = 80;
/// Well inside the 1 KiB that older NRPE passes on.
const NAGIOS_BYTES: usize = 400;

#[derive(Clone, Copy)]
pub enum Format {
    Nagios,
    Npd,
}

impl Format {
    /// `outcome` is the report's status after `--fail-on`.
    pub fn render(self, report: &Report, outcome: Status) -> (String, u8) {
        let count = |status: Status| {
            let checks = report.checks.iter().filter(|check| check.status == status).count();
            format!(" {}={checks};;;0;{}", status.as_str(), report.checks.len())
        };
        let data = Status::ALL.map(count).concat();
        self.line(outcome, &report.headline(), &format!(" |{data}"))
    }

    /// For when there is no report.
    pub fn error(self, error: &str) -> (String, u8) {
        self.line(Status::Unknown, &printable(error), "")
    }

    fn line(self, status: Status, text: &str, performance_data: &str) -> (String, u8) {
        match self {
            Self::Nagios => {
                let (word, code) = match status {
                    Status::Pass | Status::Skip => ("OK", 0),
                    Status::Warn => ("WARNING", 1),
                    Status::Fail => ("CRITICAL", 2),
                    Status::Unknown => ("UNKNOWN", 3),
                };
                // A bar would start the performance data.
                let text = cut(&text.replace('|', "/"), NAGIOS_BYTES);
                (format!("NODEVET {word} - {text}{performance_data}\n"), code)
            }
            Self::Npd => {
                let code = match status {
                    Status::Fail => 1,
                    Status::Unknown => 2,
                    _ => 0,
                };
                (cut(text, NPD_BYTES - 1) + "\n", code)
            }
        }
    }
}

fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}...", &text[..text.floor_char_boundary(bytes - 3)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn npd_output_is_cut_between_characters() {
        for padding in ["", "x"] {
            let (line, code) = Format::Npd.error(&format!("{padding}{}", "é".repeat(100)));
            assert!(line.len() <= NPD_BYTES && line.ends_with("é...\n"), "{line}");
            assert_eq!(code, 2);
        }
    }

    #[test]
    fn text_cannot_pose_as_performance_data_or_a_second_line() {
        assert_eq!(Format::Nagios.error("a|b=1\nc"), ("NODEVET UNKNOWN - a/b=1\\nc\n".into(), 3));
    }
}
