//! The operator's say over findings: `[severity]` and `[[waive]]`.

use jiff::{Timestamp, tz::Offset};

use super::{Finding, Status, finding::Waived, select::selects};
use crate::config::{Config, Severity, Waiver};

pub fn apply(id: &str, findings: &mut [Finding], config: &Config, now: i64) {
    let today = Offset::UTC.to_datetime(Timestamp::from_second(now).unwrap_or_default()).date();
    // Keys are sorted, so a full ID comes after its first part and wins.
    let severity = config.severity.iter().rfind(|(selector, _)| selects(selector, id));
    let in_force = |waiver: &&Waiver| {
        selects(&waiver.check, id) && waiver.until.is_none_or(|last_day| today <= last_day)
    };
    for finding in findings.iter_mut().filter(|finding| finding.status.is_alarm()) {
        if let (Status::Warn | Status::Fail, Some((_, severity))) = (finding.status, severity) {
            finding.status = if *severity == Severity::Warn { Status::Warn } else { Status::Fail };
        }
        let waiver = config.waive.iter().filter(in_force).find(|waiver| covers(waiver, finding));
        finding.waived = waiver.map(|w| Waived { reason: w.reason.clone(), until: w.until });
    }
}

fn covers(waiver: &Waiver, finding: &Finding) -> bool {
    let path = finding.origin.as_ref().map(|origin| &origin.path);
    waiver.path.as_ref().is_none_or(|wanted| Some(wanted) == path)
        && waiver.contains.as_ref().is_none_or(|text| finding.message.contains(text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{check::Checked, facts::When, syntax::Origin};

    fn checked(config: &str, now: &str) -> Checked {
        let findings = vec![
            Finding::fail("sample", When::Now, "first", "fix").at(&Origin::file("/a")),
            Finding::warn("sample", When::Now, "second", "fix"),
        ];
        let now = now.parse::<Timestamp>().unwrap().as_second();
        Checked::new(
            "dns.search",
            crate::check::Scope::Node,
            Ok(findings),
            &toml::from_str(config).unwrap(),
            now,
        )
    }

    const NOW: &str = "2030-01-01T00:00:00Z";

    #[test]
    fn a_waiver_holds_through_its_last_day() {
        for until in ["2030-01-31", "'2030-01-31'"] {
            let config = format!("[[waive]]\ncheck = 'dns'\nreason = 'known'\nuntil = {until}");
            let during = checked(&config, "2030-01-31T23:59:59Z");
            assert_eq!((during.status, during.findings.len()), (Status::Skip, 2));
            assert_eq!(checked(&config, "2030-02-01T00:00:00Z").status, Status::Fail);
        }
    }

    #[test]
    fn a_waiver_can_pick_one_finding() {
        let waive = "[[waive]]\ncheck = 'dns.search'\nreason = 'known'\n";
        assert_eq!(checked(&format!("{waive}path = '/a'"), NOW).status, Status::Warn);
        assert_eq!(checked(&format!("{waive}contains = 'first'"), NOW).status, Status::Warn);
        assert_eq!(checked(&format!("{waive}path = '/b'"), NOW).status, Status::Fail);
    }

    #[test]
    fn the_most_specific_severity_wins() {
        let config = "[severity]\n'dns.search' = 'warn'\ndns = 'fail'";
        assert_eq!(checked(config, NOW).status, Status::Warn);
    }
}
