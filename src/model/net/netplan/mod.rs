//! What netplan's generator makes of its files, as in its `parse.c` and `generate.c`.
//!
//! It takes the keys in their order. Before 1.1 any mistake stops it. From then on a boot keeps what
//! came before the mistake, and loses only the rest of that definition, or of that file.

mod definition;
mod render;
mod schema;

use definition::Definition;
use schema::{Mistake, Step};

use super::{Flaw, Trouble};
use crate::{
    model::{Gap, runtime::shown},
    syntax::{
        Located, Origin,
        yaml::{self, Entry, Node, Value},
    },
};

const KINDS: &str = "bonds bridges dummy-devices ethernets modems nm-devices tunnels \
    virtual-ethernets vlans vrfs wifis";
const MAX_DEFINITIONS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Renderer {
    Networkd,
    NetworkManager,
}

pub struct Netplan {
    /// It goes on after a mistake.
    is_tolerant: bool,
    renderer: Option<Located<Renderer>>,
    definitions: Vec<Definition>,
    pub flaws: Vec<Flaw>,
}

impl Netplan {
    pub fn new(is_tolerant: bool) -> Self {
        Self { is_tolerant, renderer: None, definitions: Vec::new(), flaws: Vec::new() }
    }

    /// Call it for each file, in the order of their names.
    pub fn read(&mut self, path: &str, bytes: &[u8]) -> Result<(), Gap> {
        match yaml::parse(bytes) {
            Err(error) if error.over_limit => return Err(Gap::past_limit(path, error)),
            Err(error) => {
                let mistake = Mistake { line: error.line, cause: error.cause };
                self.note(path, mistake, "this file", None);
            }
            Ok(Node { value: Value::Null, .. }) => {}
            Ok(root) => {
                if let Err(mistake) = self.document(path, &root) {
                    self.note(path, mistake, "the rest of this file", None);
                }
                self.settle_references(path);
            }
        }
        if self.definitions.len() > MAX_DEFINITIONS {
            return Err(Gap::past_limit(path, format!("over {MAX_DEFINITIONS} definitions")));
        }
        Ok(())
    }

    fn note(
        &mut self,
        path: &str,
        Mistake { line, cause }: Mistake,
        lost: &str,
        within: Option<Origin>,
    ) {
        let (problem, within) = match self.is_tolerant {
            true => (format!("netplan skips {lost} ({cause})"), within),
            false => (format!("netplan stops here, and writes no config ({cause})"), None),
        };
        let trouble = Trouble::new(problem, "Correct it, until `netplan get` shows no error.");
        self.flaws.push(Flaw { trouble: trouble.at(&Origin::line(path, line)), within });
    }

    fn document(&mut self, path: &str, root: &Node) -> Step {
        for entry in schema::map(root)? {
            if entry.key != "network" {
                return Err(Mistake::unknown_key(entry));
            }
            for entry in schema::map(&entry.node)? {
                match &*entry.key {
                    "version" if schema::text(&entry.node)?.split('.').next() == Some("2") => {}
                    "version" => return Err(Mistake::at(&entry.node, "the version must be 2")),
                    "renderer" => self.renderer = Some(schema::renderer(path, &entry.node)?),
                    "openvswitch" => {}
                    kind if schema::is_among(KINDS, kind) => self.devices(path, entry)?,
                    _ => return Err(Mistake::unknown_key(entry)),
                }
            }
        }
        Ok(())
    }

    fn devices(&mut self, path: &str, Entry { key: kind, node, .. }: &Entry) -> Step {
        let mut renderer = None;
        for Entry { key: id, line, node } in schema::map(node)?.iter().take(MAX_DEFINITIONS + 1) {
            let mistake = |cause: &str| Err(Mistake { line: *line, cause: cause.into() });
            if id.is_empty() || id.contains(|c: char| !c.is_ascii_graphic() || "*[]?".contains(c)) {
                return mistake("an ID may have no wildcard or space");
            }
            if id == "renderer" {
                renderer = Some(schema::renderer(path, node)?);
                continue;
            }
            let entries = schema::map(node)?;
            let index =
                self.definitions.iter().position(|own| own.id == *id).unwrap_or_else(|| {
                    let origin = Origin::line(path, *line);
                    self.definitions.push(Definition::new(id, kind, origin, renderer.clone()));
                    self.definitions.len() - 1
                });
            let definition = &mut self.definitions[index];
            if definition.kind != *kind {
                return mistake("an earlier definition of this ID is of another type");
            }
            let read = entries.iter().try_for_each(|entry| definition.read(path, entry));
            let within = Some(definition.origin.clone());
            match (read, definition.lack()) {
                (Err(mistake), _) => {
                    self.note(path, mistake, &format!("the rest of {}", shown(id)), within)
                }
                (_, Some(cause)) => {
                    let mistake = Mistake { line: *line, cause: cause.into() };
                    self.note(path, mistake, "a part of this definition", within);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A port or a parent must be defined in the same file, or in an earlier one.
    fn settle_references(&mut self, path: &str) {
        let ids = Vec::from_iter(self.definitions.iter().map(|own| own.id.clone()));
        let mut missing = Vec::new();
        for definition in &mut self.definitions {
            let renderer = definition.renderer.as_ref().or(self.renderer.as_ref());
            let takes_any = definition.kind == "vlans"
                && renderer.is_some_and(|own| own.value == Renderer::NetworkManager);
            let lost =
                definition.lower.extract_if(.., |own| !takes_any && !ids.contains(&own.value));
            missing.extend(lost.take(MAX_DEFINITIONS).last());
        }
        for Located { value, origin } in missing {
            let cause = format!("{} is not defined", shown(&value));
            self.note(
                path,
                Mistake { line: origin.line.unwrap_or(1), cause },
                "this reference",
                None,
            );
        }
    }
}
