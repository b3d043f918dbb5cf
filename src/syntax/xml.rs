//! The elements of an XML file and their attributes, which is all that firewalld's files say.

use super::SyntaxError;

const MAX_DEPTH: usize = 16;
const MAX_ELEMENTS: usize = 20_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Element {
    pub line: u32,
    pub name: String,
    attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
}

impl Element {
    /// As it is written, with any entity in it.
    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name == attribute).map(|(_, value)| &**value)
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Element> {
        self.children.iter().filter(move |child| child.name == name)
    }
}

/// The root element.
pub fn parse(text: &str) -> Result<Element, SyntaxError> {
    let (mut open, mut rest, mut line) = (Vec::<Element>::new(), text, 1);
    for _ in 0..MAX_ELEMENTS {
        let start = rest.find('<').ok_or(SyntaxError::new(line, "an element is not closed"))?;
        line += rest[..start].matches('\n').count() as u32;
        let tag = &rest[start + 1..];
        let malformed = SyntaxError::new(line, "it is not well-formed XML");
        let mut closed = None;
        rest = if tag.starts_with(['!', '?']) {
            tag.split_once(if tag.starts_with("!--") { "-->" } else { ">" }).ok_or(malformed)?.1
        } else if let Some(end) = tag.strip_prefix('/') {
            let (name, after) = end.split_once('>').ok_or(malformed.clone())?;
            closed = Some(open.pop().filter(|it| it.name == name.trim_end()).ok_or(malformed)?);
            after
        } else {
            let (element, after) = start_tag(tag, line).ok_or(malformed)?;
            match after.strip_prefix('/') {
                Some(_) => closed = Some(element),
                None => open.push(element),
            }
            after.trim_start_matches('/').trim_start_matches('>')
        };
        line += tag[..tag.len() - rest.len()].matches('\n').count() as u32;
        match (closed, open.last_mut()) {
            (Some(root), None) => return Ok(root),
            (Some(child), Some(parent)) => parent.children.push(child),
            (None, _) => {}
        }
        if open.len() > MAX_DEPTH {
            break;
        }
    }
    Err(SyntaxError::limit(line, "it has too many elements"))
}

/// The element, and the text from its `>` or `/>` on.
fn start_tag(tag: &str, line: u32) -> Option<(Element, &str)> {
    let (name, mut rest) = tag.split_at(tag.find(|c: char| c.is_whitespace() || "/>".contains(c))?);
    let mut element = Element { line, name: name.into(), ..Element::default() };
    loop {
        rest = rest.trim_start();
        if rest.starts_with('>') || rest.starts_with("/>") {
            return Some((element, rest));
        }
        let (key, value) = rest.split_once('=')?;
        let value = value.trim_start();
        let quote = value.chars().next().filter(|c| "\"'".contains(*c))?;
        let (value, after) = value[1..].split_once(quote)?;
        element.attributes.push((key.trim_end().into(), value.into()));
        rest = after;
    }
}
