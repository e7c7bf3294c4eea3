//! Puts the page's files and the packed trace into one HTML file.
//!
//! All that comes from the trace is in base64, so no name can end a script or begin a comment.

use std::io::{self, Write};

use base64::Engine;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use gpu_prof_core::SIMULATED_NOTICE;
use serde_json::Value;

macro_rules! page_files {
    ($($name:literal),* $(,)?) => { [$(include_str!(concat!("../page/", $name))),*] };
}

const TEMPLATE: &str = include_str!("../page/page.html");
const STYLES: [&str; 5] = page_files!["page.css", "explanation.css", "tables.css", "listings.css", "timeline.css"];
/// Each comes after those that it imports.
const SCRIPTS: [&str; 19] = page_files![
    "dom.js",
    "format.js",
    "tooltip.js",
    "theme.js",
    "blocks.js",
    "trace.js",
    "viewport.js",
    "layout.js",
    "paint.js",
    "gestures.js",
    "details.js",
    "timeline.js",
    "histogram.js",
    "tables.js",
    "roofline.js",
    "listings.js",
    "findings.js",
    "overview.js",
    "main.js",
];

pub struct Document(String);

impl Document {
    pub fn new(description: &Value, blocks: &[u8], is_simulated: bool) -> io::Result<Document> {
        let notice = if is_simulated { format!("<p id=\"simulated\">{SIMULATED_NOTICE}</p>") } else { String::new() };
        let parts = [
            ("<!-- styles -->", format!("<style>\n{}</style>", STYLES.concat())),
            ("<!-- simulated -->", notice),
            (
                "<!-- scripts -->",
                format!("<script type=\"module\">\n{}</script>", SCRIPTS.map(without_imports).concat()),
            ),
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

/// The modules become one, in which each sees the names of the others.
fn without_imports(module: &str) -> String {
    let mut is_import = false;
    let is_kept = |line: &&str| {
        is_import |= line.starts_with("import ");
        let is_kept = !is_import;
        is_import &= !line.trim_end().ends_with(';');
        is_kept
    };
    module.split_inclusive('\n').filter(is_kept).collect()
}

fn packed(id: &str, bytes: &[u8]) -> io::Result<String> {
    let mut deflated = ZlibEncoder::new(Vec::new(), Compression::new(3));
    deflated.write_all(bytes)?;
    let text = base64::engine::general_purpose::STANDARD.encode(deflated.finish()?);
    Ok(format!("<script type=\"application/octet-stream\" id=\"{id}\">{text}</script>\n"))
}
