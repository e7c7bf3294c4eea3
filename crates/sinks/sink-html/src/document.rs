//! Puts the page's files and the packed trace into one HTML file.
//!
//! All that comes from the trace is in base64, so no name can end a script or begin a comment.

use std::io::{self, Write};

use base64::Engine;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use gpu_prof_core::SIMULATED_NOTICE;
use serde_json::Value;

const TEMPLATE: &str = include_str!("../page/page.html");
const STYLES: &str = include_str!(concat!(env!("OUT_DIR"), "/styles.css"));
const IMPORTS: &str = include_str!(concat!(env!("OUT_DIR"), "/imports.json"));

pub struct Document(String);

impl Document {
    pub fn new(description: &Value, blocks: &[u8], is_simulated: bool) -> io::Result<Document> {
        let notice = if is_simulated { format!("<p id=\"simulated\">{SIMULATED_NOTICE}</p>") } else { String::new() };
        let parts = [
            ("<!-- styles -->", format!("<style>\n{STYLES}</style>")),
            ("<!-- simulated -->", notice),
            ("<!-- imports -->", format!("<script type=\"importmap\">{IMPORTS}</script>")),
            ("<!-- trace -->", packed("description", description.to_string().as_bytes())? + &packed("blocks", blocks)?),
        ];
        Ok(Document(parts.iter().fold(TEMPLATE.to_owned(), |page, (place, part)| page.replacen(place, part, 1))))
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.0.split_inclusive('\n').try_for_each(|line| out.write_all(line.as_bytes()))?;
        out.flush()
    }
}

fn packed(id: &str, bytes: &[u8]) -> io::Result<String> {
    let mut deflated = ZlibEncoder::new(Vec::new(), Compression::new(3));
    deflated.write_all(bytes)?;
    let text = base64::engine::general_purpose::STANDARD.encode(deflated.finish()?);
    Ok(format!("<script type=\"application/octet-stream\" id=\"{id}\">{text}</script>\n"))
}
