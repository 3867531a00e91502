//! Puts the viewer and its data into one HTML file.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde_json::{Map, Value, json};

macro_rules! embedded {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../viewer/src/", $name, ".js")))),*]
    };
}

/// An import map gives the page each of these as `#name`, which is how they import each other.
const MODULES: &[(&str, &str)] = embedded! {
    "activity" "address" "books" "call-tree" "cards" "choices" "columns" "controls" "descriptions"
    "details" "devices" "diff" "dom" "event-table" "events" "flame" "folds" "format" "frame"
    "function-table" "functions-tab" "gestures" "help" "histogram" "hot-spots" "job" "layout"
    "levels" "links" "main" "marks" "overview" "palette" "plot" "processes" "profile" "raster"
    "run" "sampled-activity" "scale" "scaling" "scene" "sites" "source" "state" "table" "tabs"
    "theme" "timeline" "timeline-tab" "tooltip"
};

const STYLE: &str = concat!(
    include_str!("../../viewer/src/page.css"),
    include_str!("../../viewer/src/timeline.css"),
    include_str!("../../viewer/src/functions.css"),
);

/// The page may fetch nothing, and no string may become markup.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline' data:; \
    style-src 'unsafe-inline'; img-src data:; require-trusted-types-for 'script'";

/// It comes before all else, so that a page which is cut short still shows it.
const LOADING: &str = "Loading… If this stays, the file is incomplete and should be copied again, \
    or the browser runs no JavaScript, or is from before 2024.";

pub fn render(data: &impl Serialize) -> String {
    let entry = |&(name, source): &(&str, &str)| {
        // Stack traces then name the module, and not its whole address.
        let source = format!("{source}//# sourceURL={name}.js");
        let url = format!("data:text/javascript;base64,{}", STANDARD.encode(source));
        (format!("#{name}"), Value::from(url))
    };
    let imports = json!({ "imports": Map::from_iter(MODULES.iter().map(entry)) });
    // Only a `<` can end a script element early, and JSON has one only within strings.
    let data = json!(data).to_string().replace('<', "\\u003c");
    format!(
        r##"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>gomprof</title>
<link rel="icon" href="data:,">
<body>
<div id="page"><p class="document">{LOADING}</p></div>
<style>{STYLE}</style>
<script type="importmap">{imports}</script>
<script type="module">import "#main";</script>
<script type="application/json" id="data">{data}</script>
</html>
"##
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_module_is_embedded() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/viewer/src"));
        let files = folder.unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<_> = files
            .filter_map(|file| Some(file.to_str()?.strip_suffix(".js")?.to_owned()))
            .collect();
        names.sort();
        assert_eq!(names, Vec::from_iter(MODULES.iter().map(|it| it.0)));
    }

    #[test]
    fn data_cannot_leave_its_element() {
        let name = "</script><!--<script><img onerror=x>";
        let page = render(&name);
        let (_, data) = page.split_once(r#"id="data">"#).unwrap();
        let (data, _) = data.split_once('<').unwrap();
        assert_eq!(serde_json::from_str::<String>(data).unwrap(), name);
    }
}
