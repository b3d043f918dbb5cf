//! Imports run one way: down the table in `docs/extending.md`, and never in a circle.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use syn::{
    UseTree,
    visit::{self, Visit},
};

/// A part of `src/` may use only those before it.
const LAYERS: &[&str] = &[
    "syntax",
    "model",
    "settings",
    "platform",
    "facts",
    "root",
    "config",
    "probe",
    "check",
    "drift",
    "inventory",
    "report",
    "fleet",
    "kubectl",
    "agent",
    "daemon",
    "cli",
    "fuzz",
];

/// From the crate's root, such as `["check", "dns"]`.
type Path = Vec<String>;

/// What one file names, leaving out its tests.
#[derive(Default)]
struct Source {
    /// By the name that each `use` gives.
    uses: BTreeMap<String, Path>,
    paths: Vec<Path>,
}

impl Source {
    fn add(&mut self, mut path: Path, tree: &UseTree) {
        let (last, name) = match tree {
            UseTree::Path(next) => {
                path.push(next.ident.to_string());
                return self.add(path, &next.tree);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add(path.clone(), tree));
            }
            UseTree::Glob(_) => return self.paths.push(path),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        if last != "self" {
            path.push(last.to_string());
        }
        self.uses.insert(name.unwrap_or_else(|| path.last().unwrap().clone()), path.clone());
        self.paths.push(path);
    }
}

impl Visit<'_> for Source {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|part| part.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            visit::visit_item_mod(self, item);
        }
    }
}

struct Crate(BTreeMap<Path, Source>);

impl Crate {
    fn parse(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let parse = |(name, text): (String, String)| {
            let parts = name.trim_end_matches(".rs").split('/').filter(|part| *part != "mod");
            let mut source = Source::default();
            source.visit_file(&syn::parse_file(&text).unwrap());
            (parts.map(String::from).collect(), source)
        };
        Self(files.into_iter().map(parse).collect())
    }

    fn read() -> Self {
        let src = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");
        let paths = glob::glob(&format!("{}**/*.rs", glob::Pattern::escape(src))).unwrap();
        let files = paths.map(Result::unwrap).map(|path| {
            let name = path.strip_prefix(src).unwrap().to_str().unwrap().to_owned();
            (name, fs::read_to_string(path).unwrap())
        });
        let is_code = |name: &str| !matches!(name, "lib.rs" | "main.rs") && !name.contains("tests");
        Self::parse(files.filter(|(name, _)| is_code(name)))
    }

    /// The file that defines what `path` names inside `module`, through any `use`. `None` for
    /// what lies in another crate.
    fn resolve(&self, module: &[String], path: &[String]) -> Option<Path> {
        let Some((first, rest)) = path.split_first() else { return Some(module.to_vec()) };
        let child = [module, std::slice::from_ref(first)].concat();
        match first.as_str() {
            "crate" => self.resolve(&[], rest),
            "self" => self.resolve(module, rest),
            "super" => self.resolve(&module[..module.len() - 1], rest),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest),
            _ => match self.0.get(module)?.uses.get(first) {
                Some(used) if used[0] == *first => None,
                Some(used) => self.resolve(module, &[used, rest].concat()),
                None => Some(module.to_vec()),
            },
        }
    }

    /// What each file imports, apart from its own parents and children.
    fn imports(&self) -> BTreeMap<&Path, BTreeSet<Path>> {
        let of = |module: &Path, source: &Source| {
            let files = source.paths.iter().filter_map(|path| self.resolve(module, path));
            files.filter(|file| !file.starts_with(module) && !module.starts_with(file)).collect()
        };
        self.0.iter().map(|(module, source)| (module, of(module, source))).collect()
    }

    fn upward_imports(&self) -> Vec<String> {
        let layer = |module: &Path| {
            let found = LAYERS.iter().position(|layer| *layer == module[0]);
            found.unwrap_or_else(|| panic!("{} is in no layer", module[0]))
        };
        let mut faults = Vec::new();
        for (from, files) in self.imports() {
            let upward = files.iter().filter(|to| layer(to) > layer(from));
            faults.extend(upward.map(|to| arrow(from, to)));
        }
        faults
    }

    /// Each import from which others lead back.
    fn circular_imports(&self) -> Vec<String> {
        let imports = self.imports();
        let leads_to = |start: &Path, goal: &Path| {
            let (mut seen, mut next) = (BTreeSet::new(), Vec::from_iter(&imports[start]));
            while let Some(file) = next.pop() {
                if seen.insert(file) {
                    next.extend(&imports[file]);
                }
            }
            seen.contains(goal)
        };
        let mut faults = Vec::new();
        for (from, files) in &imports {
            faults.extend(files.iter().filter(|to| leads_to(to, from)).map(|to| arrow(from, to)));
        }
        faults
    }
}

fn arrow(from: &Path, to: &Path) -> String {
    format!("{} -> {}", from.join("::"), to.join("::"))
}

#[test]
fn imports_run_one_way() {
    let nodevet = Crate::read();
    let faults = [nodevet.upward_imports(), nodevet.circular_imports()];
    assert!(faults.iter().all(Vec::is_empty), "upward, then circular: {faults:#?}");
}

#[test]
fn a_fault_is_found_behind_a_re_export_and_in_a_bare_path() {
    let files = [
        ("model/mod.rs", "pub use b::B;"),
        ("model/a.rs", "use super::B; pub struct A;"),
        ("model/b.rs", "pub struct B(crate::model::a::A); fn f() { crate::probe::read() }"),
        ("probe/mod.rs", "pub fn read() {}"),
    ];
    let faulty = Crate::parse(files.map(|(name, text)| (name.into(), text.into())));
    assert_eq!(faulty.upward_imports(), ["model::b -> probe"]);
    assert_eq!(faulty.circular_imports(), ["model::a -> model::b", "model::b -> model::a"]);
}
