//! What to log about a report: an entry when a finding appears, changes or clears.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Report;
use crate::check::{Checked, Finding, Status};

/// `systemd/nodevet.catalog` explains both.
const FOUND: &str = "6b1f0c7e5d3a4b8f9e27c41a0d95f3b6";
const CLEARED: &str = "d48a92e1b7c64f05a3e8617fc2b09d4e";

#[derive(Debug)]
pub struct Entry {
    pub message_id: &'static str,
    pub check: String,
    /// Its message is the entry's whole text.
    pub finding: Finding,
}

/// The findings that the journal knows of, by check.
#[derive(Default)]
pub struct Logged(BTreeMap<String, Vec<Finding>>);

impl Logged {
    pub fn changes(&mut self, report: &Report) -> Vec<Entry> {
        let mut before = std::mem::take(&mut self.0);
        let mut entries = Vec::new();
        for check in &report.checks {
            let now =
                Vec::from_iter(check.findings.iter().filter(|f| f.status.is_alarm()).cloned());
            compare(check, &before.remove(&check.id).unwrap_or_default(), &now, &mut entries);
            if !now.is_empty() {
                self.0.insert(check.id.clone(), now);
            }
        }
        for (id, findings) in &before {
            entries.extend(findings.iter().map(|f| ended(id, f, Some("the rule was removed"))));
        }
        entries
    }
}

fn compare(check: &Checked, before: &[Finding], now: &[Finding], entries: &mut Vec<Entry>) {
    let path = |finding: &Finding| finding.origin.as_ref().map(|origin| origin.path.clone());
    let (old, current) = (HashSet::<_>::from_iter(before), HashSet::<_>::from_iter(now));
    let mut appeared = HashMap::<_, usize>::new();
    for finding in now.iter().filter(|finding| !old.contains(finding)) {
        *appeared.entry(path(finding)).or_default() += 1;
        entries.push(found(&check.id, finding));
    }
    // A fault that we can no longer see has not cleared: the entry for the `unknown` replaces it.
    let blind = now.iter().any(|f| f.status == Status::Unknown && !old.contains(f));
    for finding in before.iter().filter(|finding| !blind && !current.contains(finding)) {
        match appeared.get_mut(&path(finding)) {
            // A new finding in the same file is this one, changed.
            Some(count @ 1..) => *count -= 1,
            _ => entries.push(ended(&check.id, finding, check.reason.as_deref())),
        }
    }
}

fn found(check: &str, finding: &Finding) -> Entry {
    let place = finding.origin.as_ref().map(|origin| format!(" {origin}:")).unwrap_or_default();
    let (status, word) = match &finding.waived {
        Some(waived) => (Status::Skip, format!("waived: {}", waived.reason)),
        None => (finding.status, format!("{}, {}", finding.status.as_str(), finding.when.as_str())),
    };
    let message = format!("{check} ({word}):{place} {}", finding.message);
    let finding = Finding { status, message, ..finding.clone() };
    Entry { message_id: FOUND, check: check.into(), finding }
}

/// `skipped` is why the check no longer looks, if it does not.
fn ended(check: &str, finding: &Finding, skipped: Option<&str>) -> Entry {
    let (status, message) = match skipped {
        Some(why) => (Status::Skip, format!("{check} (skip): {why}; was: {}", finding.message)),
        None => (Status::Pass, format!("{check} (cleared): was: {}", finding.message)),
    };
    let finding = Finding { status, message, fix: String::new(), ..finding.clone() };
    Entry { message_id: CLEARED, check: check.into(), finding }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{check::Outcome, config::Config, facts::When, model::Gap, syntax::Origin};

    fn fault(path: &str, message: &str) -> Finding {
        Finding::fail("sample", When::Reboot, message, "fix").at(&Origin::line(path, 3))
    }

    fn tell(logged: &mut Logged, outcome: Outcome) -> Vec<String> {
        let checked =
            Checked::new("a.b", crate::check::Scope::Node, outcome, &Config::default(), 0);
        let entries = logged.changes(&Report::of_inventory(String::new(), vec![checked]));
        entries.into_iter().map(|entry| entry.finding.message).collect()
    }

    #[test]
    fn one_entry_when_a_finding_appears_changes_or_clears() {
        let logged = &mut Logged::default();
        assert!(tell(logged, Ok(vec![Finding::note("fine")])).is_empty());
        assert_eq!(tell(logged, Ok(vec![fault("/a", "x")])), ["a.b (fail, reboot): /a:3: x"]);
        assert!(tell(logged, Ok(vec![fault("/a", "x")])).is_empty());
        assert_eq!(
            tell(logged, Ok(vec![fault("/a", "y"), fault("/b", "z")])),
            ["a.b (fail, reboot): /a:3: y", "a.b (fail, reboot): /b:3: z"]
        );
        assert_eq!(tell(logged, Ok(vec![fault("/b", "z")])), ["a.b (cleared): was: y"]);
    }

    #[test]
    fn a_fault_that_goes_out_of_sight_has_not_cleared() {
        let logged = &mut Logged::default();
        tell(logged, Ok(vec![fault("/a", "x")]));
        assert_eq!(tell(logged, Err(Gap::unknown("blind"))), ["a.b (unknown, now): blind"]);
        tell(logged, Ok(vec![fault("/a", "x")]));
        assert_eq!(tell(logged, Err(Gap::skip("see c.d"))), ["a.b (skip): see c.d; was: x"]);
    }

    #[test]
    fn the_catalog_explains_each_kind_of_entry() {
        let catalog = include_str!("../../systemd/nodevet.catalog");
        for id in [FOUND, CLEARED] {
            assert!(catalog.contains(&format!("-- {id}\n")), "{id}");
        }
    }
}
