//! The file and line that set a variable, which Ansible does not tell.
//!
//! This only points: what a variable holds, and who set it, comes from Ansible. A file that cannot
//! be read here costs a finding its place and nothing more.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use crate::syntax::{Origin, numbered, yaml};

const MAX_BYTES: u64 = 16 << 20;
const MAX_DEPTH: usize = 8;
/// Of the hosts that one pattern such as `node[1:9]` stands for.
const MAX_RANGE: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    Group,
    Host,
}

/// By owner, its name, and the variable. With no variable, the place where the owner is listed.
#[derive(Default)]
pub struct Places(HashMap<(Owner, String, String), Origin>);

impl Places {
    /// Reads in Ansible's order, so that the place that counts is noted last.
    pub fn read(paths: &[PathBuf]) -> Self {
        let mut places = Self::default();
        for file in paths.iter().flat_map(|path| files(path, MAX_DEPTH)) {
            places.read_inventory(&file);
        }
        for path in paths {
            let base = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
            for (owner, folder) in [(Owner::Group, "group_vars"), (Owner::Host, "host_vars")] {
                for entry in entries(&base.join(folder)) {
                    places.read_vars(owner, &entry);
                }
            }
        }
        places
    }

    pub fn find(&self, owner: Owner, name: &str, key: &str) -> Option<Origin> {
        self.0.get(&(owner, name.into(), key.into())).cloned()
    }

    fn note(&mut self, owner: Owner, name: &str, key: &str, path: &Path, line: u32) {
        self.0.insert((owner, name.into(), key.into()), Origin::line(path.to_string_lossy(), line));
    }

    fn note_map(&mut self, owner: Owner, name: &str, vars: &yaml::Node, path: &Path) {
        vars.entries().iter().for_each(|var| self.note(owner, name, &var.key, path, var.line));
    }

    fn note_host(&mut self, name: &str, host: &yaml::Entry, path: &Path) {
        self.note(Owner::Host, name, "", path, host.line);
        self.note_map(Owner::Host, name, &host.node, path);
    }

    /// `entry` is a file or a folder named after its owner.
    fn read_vars(&mut self, owner: Owner, entry: &Path) {
        let name = if is_yaml(entry) { entry.file_stem() } else { entry.file_name() };
        let name = name.unwrap_or_default().to_string_lossy();
        for file in files(entry, MAX_DEPTH) {
            if let Some(Ok(vars)) = text(&file).map(|text| yaml::parse(text.as_bytes())) {
                self.note_map(owner, &name, &vars, &file);
            }
        }
    }

    fn read_inventory(&mut self, path: &Path) {
        let Some(text) = text(path).filter(|text| !text.starts_with("#!")) else { return };
        match yaml::parse(text.as_bytes()) {
            Ok(groups) if !groups.entries().is_empty() => self.read_groups(&groups, path),
            _ if !is_yaml(path) => self.read_ini(&text, path),
            _ => {}
        }
    }

    fn read_groups(&mut self, groups: &yaml::Node, path: &Path) {
        for group in groups.entries() {
            if let Some(vars) = group.node.get("vars") {
                self.note_map(Owner::Group, &group.key, vars, path);
            }
            let under = |key| group.node.get(key).map_or(&[][..], yaml::Node::entries);
            for host in under("hosts") {
                expand(&host.key).iter().for_each(|name| self.note_host(name, host, path));
            }
            // A saved listing's, in which a name is no pattern.
            under("hostvars").iter().for_each(|host| self.note_host(&host.key, host, path));
            if let Some(children) = group.node.get("children") {
                self.read_groups(children, path);
            }
        }
    }

    fn read_ini(&mut self, text: &str, path: &Path) {
        let mut section = "";
        for (number, line) in numbered(text).map(|(number, line)| (number, line.trim())) {
            if line.starts_with(['#', ';']) {
                continue;
            } else if let Some((name, _)) = line.strip_prefix('[').and_then(|l| l.split_once(']')) {
                section = name;
            } else if let Some(group) = section.strip_suffix(":vars") {
                let key = line.split('=').next().unwrap_or_default().trim();
                self.note(Owner::Group, group, key, path, number);
            } else if !section.ends_with(":children") {
                let words = shlex::split(line).unwrap_or_default();
                let Some((pattern, vars)) = words.split_first() else { continue };
                let keys = vars.iter().filter_map(|var| Some(var.split_once('=')?.0));
                for host in expand(pattern) {
                    let keys = keys.clone().chain([""]);
                    keys.for_each(|key| self.note(Owner::Host, &host, key, path, number));
                }
            }
        }
    }
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "yml" || end == "yaml" || end == "json")
}

fn text(path: &Path) -> Option<String> {
    let meta = fs::metadata(path).ok().filter(|meta| meta.is_file() && meta.len() <= MAX_BYTES);
    Some(String::from_utf8_lossy(&meta.and_then(|_| fs::read(path).ok())?).into_owned())
}

/// A folder's entries in order, less those that Ansible passes over.
fn entries(folder: &Path) -> Vec<PathBuf> {
    const IGNORED: [&str; 11] =
        ["~", ".bak", ".orig", ".swp", ".rpm", ".md", ".txt", ".rst", ".retry", ".cfg", "_vars"];
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|e| e.file_name());
    let read = |name: &str| !name.starts_with('.') && !IGNORED.iter().any(|e| name.ends_with(e));
    let names = names.filter(|name| read(&name.to_string_lossy()));
    let mut entries: Vec<_> = names.map(|name| folder.join(name)).collect();
    entries.sort();
    entries
}

fn files(path: &Path, depth: usize) -> Vec<PathBuf> {
    if depth == 0 || !path.is_dir() {
        return vec![path.into()];
    }
    entries(path).iter().flat_map(|entry| files(entry, depth - 1)).collect()
}

/// The hosts of `node[01:10].example.test:22`.
fn expand(pattern: &str) -> Vec<String> {
    let (mut hosts, mut rest) = (vec![String::new()], pattern);
    while let Some((head, (range, tail))) =
        rest.split_once('[').and_then(|(head, tail)| Some((head, tail.split_once(']')?)))
    {
        let steps = steps(range).unwrap_or_default();
        let grown = hosts.iter().flat_map(|h| steps.iter().map(move |s| format!("{h}{head}{s}")));
        (hosts, rest) = (grown.take(MAX_RANGE).collect(), tail);
    }
    let end = rest.split_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    hosts.into_iter().map(|host| host + end.map_or(rest, |(end, _)| end)).collect()
}

fn steps(range: &str) -> Option<Vec<String>> {
    let mut parts = range.split(':');
    let (first, last) = (parts.next()?, parts.next()?);
    let stride = parts.next().map_or(Some(1), |stride| stride.parse().ok().filter(|s| *s > 0))?;
    if let Ok(last) = last.parse::<u64>() {
        let width = if first.starts_with('0') { first.len().min(20) } else { 0 };
        let numbers = (first.parse().unwrap_or(0)..=last).step_by(stride).take(MAX_RANGE);
        return Some(numbers.map(|number| format!("{number:0width$}")).collect());
    }
    let letters = first.parse::<char>().ok()?..=last.parse().ok()?;
    Some(letters.step_by(stride).take(MAX_RANGE).map(String::from).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_ranges_and_drops_the_port() {
        assert_eq!(expand("n[08:10].test:22"), ["n08.test", "n09.test", "n10.test"]);
        assert_eq!(expand("[a:b]-[1:3:2]"), ["a-1", "a-3", "b-1", "b-3"]);
        assert_eq!(expand("n[1:99999999999]").len(), MAX_RANGE);
        assert!(expand("n[1:2:0]").is_empty());
    }

    #[test]
    fn finds_the_line_that_counts() {
        let dir = tempfile::tempdir().unwrap();
        let put = |name: &str, text: &str| {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        put("hosts", "[nodes]\r\n# n1 a=1\r\nn[1:2] a=1 b=\"c=2\"\r\n[nodes:vars]\r\nd = 1\r\ne=1");
        put("more.yml", "all:\n  children:\n    lb:\n      hosts:\n        lb1:\n          f: 1\n");
        put("group_vars/nodes/main.yml", "---\nv: !vault |\n  $ANSIBLE_VAULT\ne: 2\n");
        put("host_vars/n2.yml", "a: 2\n");
        put("saved.json", r#"{"_meta": {"hostvars": {"s[1:2]": {"g": 1}}}}"#);
        let places = Places::read(&[dir.path().into()]);
        let find = |owner, name, key| {
            let origin = places.find(owner, name, key)?.to_string();
            Some(origin[dir.path().as_os_str().len() + 1..].to_owned())
        };
        assert_eq!(find(Owner::Host, "n1", "a").unwrap(), "hosts:3");
        assert_eq!(find(Owner::Host, "n1", "c"), None);
        assert_eq!(find(Owner::Host, "n2", "a").unwrap(), "host_vars/n2.yml:1");
        assert_eq!(find(Owner::Host, "lb1", "f").unwrap(), "more.yml:6");
        assert_eq!(find(Owner::Host, "s[1:2]", "g").unwrap(), "saved.json:1");
        assert_eq!(find(Owner::Group, "nodes", "d").unwrap(), "hosts:5");
        assert_eq!(find(Owner::Group, "nodes", "e").unwrap(), "group_vars/nodes/main.yml:4");
    }
}
