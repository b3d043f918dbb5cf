//! Reads which modules the node needs, and what the next boot does about them.

mod devices;
mod needs;
mod requests;
mod tree;

use std::{collections::BTreeSet, os::unix::fs::MetadataExt};

use super::{kernel, procfs};
use crate::{
    facts::{
        Facts,
        modules::{Modules, Need, Stage},
    },
    model::{
        Gap,
        kmod::{Kmod, parameters},
    },
    root::{Root, Watch},
    syntax::{
        Located,
        kmod::{self, Rule},
    },
};

const MODPROBE: &str = "/sbin/modprobe";
const MAX_PARAMETERS: usize = 64;

pub fn read(root: &Root, known: &Facts) -> Result<Modules, Gap> {
    kernel::require_own(root, known)?;
    let words = kernel::command_line(root, known);
    let mut modules = Modules::default();
    modules.kmod.rules = rules(root, &words)?;
    modules.kmod.refused = refused(&words);
    let listed = requests::listed(root, &words)?;
    let loaded = root.read_optional("/proc/modules", Watch::No)?;
    modules.kmod.loaded = loaded.map(|file| kmod::loaded(&file.text()).collect());

    let place = tree::locate(root, known)?;
    match (&place, &modules.kmod.loaded) {
        (None, None) => return Err(Gap::skip("nothing here shows the kernel's modules")),
        (None, Some(loaded)) if root.is_complete() && !loaded.is_empty() => {
            modules.gaps.push(Gap::unknown("/usr/lib/modules does not show this kernel's modules"));
        }
        _ => {}
    }
    modules.needs = needs::all(root, known, &modules.kmod, &mut modules.gaps);
    requests::read(root, known, listed, place.as_ref(), &mut modules)?;
    if let Some(place) = &place {
        tree::read(root, place, &mut modules)?;
    }
    needs::settle(&mut modules);
    requests::keep_relevant(&mut modules);
    read_parameters(root, &modules.needs, &mut modules.kmod);
    if let Some(made) = place.as_ref().and_then(|place| place.initrd_time(root)) {
        modules.newer_than_initrd = changed_since(root, made, &modules.kmod);
    }
    modules.lost_modprobe = lost_modprobe(root);
    Ok(modules)
}

fn rules(root: &Root, words: &[Located<String>]) -> Result<Vec<Located<Rule>>, Gap> {
    let mut rules = Vec::new();
    for file in kernel::configs(root, "modprobe.d")? {
        let own = kmod::rules(&file.text()).map_err(|error| Gap::past_limit(&file.path, error))?;
        rules.extend(own.into_iter().map(|(n, value)| Located { value, origin: file.origin(n) }));
    }
    for Located { value: word, origin } in words {
        let key = word.split('=').next().unwrap_or_default();
        let at = |value| Located { value, origin: origin.clone() };
        if let Some(names) = word.strip_prefix("modprobe.blacklist=") {
            rules.extend(names.split(',').map(|name| at(Rule::Blacklist(name.to_owned()))));
        } else if let Some((name, _)) = key.split_once('.') {
            let options = word[name.len() + 1..].to_owned();
            rules.push(at(Rule::Options { name: kmod::normal(name), options }));
        }
    }
    Ok(rules)
}

/// The last `module_blacklist=` counts, and only with the names as the kernel spells them.
fn refused(words: &[Located<String>]) -> Vec<Located<String>> {
    let list = kernel::values(words, "module_blacklist").last();
    let names = |list: Located<&str>| {
        let at = |name: &str| Located { value: name.to_owned(), origin: list.origin.clone() };
        Vec::from_iter(list.value.split(',').map(at))
    };
    list.map(names).unwrap_or_default()
}

/// Only for the pods' modules: a driver's parameter may show a number, and take a word.
fn read_parameters(root: &Root, needs: &[Need], kmod: &mut Kmod) {
    let needs = needs.iter().filter(|need| need.stage == Stage::Pods).map(|need| &*need.module);
    let names =
        BTreeSet::from_iter(needs.flat_map(|it| [vec![it], kmod.dependencies(it)].concat()));
    let keys = kmod.rules.iter().filter_map(|rule| match &rule.value {
        Rule::Options { name, options } if names.contains(name.as_str()) => {
            Some(parameters(options).map(move |(key, _)| (name, key)))
        }
        _ => None,
    });
    let now = |(module, key): (&String, String)| {
        let value = procfs::text(root, &format!("/sys/module/{module}/parameters/{key}"))?;
        Some((format!("{module}.{key}"), value.trim().to_owned()))
    };
    let keys = keys.flatten().filter(|(_, key)| !key.contains('/'));
    kmod.parameters = keys.take(MAX_PARAMETERS).filter_map(now).collect();
}

fn changed_since(root: &Root, time: i64, kmod: &Kmod) -> BTreeSet<String> {
    let configs = kmod.rules.iter().map(|rule| &rule.origin.path);
    let mut paths = BTreeSet::from_iter(configs.filter(|it| it.contains("/modprobe.d/")).cloned());
    if let Some(tree) = &kmod.tree {
        paths.insert(format!("{}/modules.dep", tree.directory));
        paths.extend(tree.lost.values().cloned());
        paths.extend(tree.lost_index.iter().map(|(_, path)| path.clone()));
    }
    // Of a file that is gone, the time is not known.
    paths.retain(|path| !root.metadata(path).is_ok_and(|meta| meta.mtime() <= time));
    paths
}

fn lost_modprobe(root: &Root) -> Option<String> {
    let is_usual = procfs::text(root, "/proc/sys/kernel/modprobe")?.trim() == MODPROBE;
    let is_lost = root.is_complete() && root.metadata(MODPROBE).is_err_and(|it| it.is_fault());
    (is_usual && is_lost).then(|| MODPROBE.to_owned())
}
