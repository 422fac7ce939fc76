//! The Share panel: a link, and a snippet that embeds it.

use html_escape::encode_double_quoted_attribute;
use wasm_bindgen::JsCast;
use web_sys::{HtmlInputElement, Url};

use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::fragment::Fragment;
use crate::web::page::state::lesson::Lesson;
use crate::web::page::state::shelf::Shelf;
use crate::web::page::state::{address, controls};
use crate::words::names;

const FIT_HEIGHT: &str = r#"
<script>addEventListener("message", (e) => document.querySelectorAll("iframe").forEach((f) => {
  if (f.contentWindow === e.source && e.data?.footpointHeight) f.style.height = `${+e.data.footpointHeight}px`;
}));</script>"#;

/// Whether the page's address means nothing on another machine.
fn is_local() -> bool {
    Url::new(&address::without_fragment()).map_or(true, |url| {
        let host = url.hostname();
        let is_loopback =
            host.starts_with("127.") || host.ends_with("localhost") || ["[::1]", "0.0.0.0"].contains(&&*host);
        is_loopback || !url.protocol().starts_with("http")
    })
}

/// Adds the parts that are ticked under "Hide" to a link.
pub(super) fn with_hidden_parts(query: Fragment) -> Fragment {
    let ticked = dom::all("#parts input:checked").into_iter().filter_map(|input| input.get_attribute("value"));
    let hidden = ticked.collect::<Vec<_>>().join(",");
    query.with("hide", &hidden).only(|key, value| key != "hide" || !value.is_empty())
}

/// Marks the list of parts once the user has ticked any.
pub(super) const TICKED: &str = "data-ticked";

/// Ticks the parts that this page hides itself, unless the user has chosen others.
pub(super) fn follow_page() {
    if dom::element("parts").has_attribute(TICKED) {
        return;
    }
    let hidden = controls::list("hide");
    let inputs = dom::all("#parts input").into_iter().map(JsCast::unchecked_into::<HtmlInputElement>);
    inputs.for_each(|input| input.set_checked(hidden.contains(&input.value())));
}

pub(super) fn show(shelf: &Shelf, lesson: Option<&Lesson>) -> Done {
    let typed = controls::text("public-address").filter(|_| is_local());
    let public =
        typed.as_deref().and_then(|typed| Url::new(typed).ok()).filter(|url| url.protocol().starts_with("http"));
    let uncarried = address::uncarried(shelf, lesson);
    let cautions = [
        (is_local() && public.is_none()).then(|| {
            "This page runs on your machine, so its link works only here. Give the address where you publish it, starting with https://.".to_owned()
        }),
        (!uncarried.is_empty()).then(|| {
            format!(
                "A link cannot carry {}, so it opens the default view. Save as one HTML file, or put the files on your site and name them in the link with data=, model= and lesson=.",
                names(uncarried)
            )
        }),
    ];
    dom::show("public-address-control", is_local())?;
    dom::set_children("share-cautions", "p", cautions.into_iter().flatten())?;
    let base = public.map_or_else(address::without_fragment, |url| url.href());
    let base = base.split('#').next().unwrap_or_default();
    let link = format!("{base}#{}", with_hidden_parts(address::linkable(shelf, lesson)));
    let link = link.trim_end_matches('#');
    dom::set_value("share-link", link);
    dom::set_value("share-view", &address::whole(shelf).to_string());
    let frame = format!(
        r#"<iframe src="{}" title="footpoint" width="100%" height="900" style="border: 0" loading="lazy"></iframe>"#,
        encode_double_quoted_attribute(link)
    );
    dom::set_value("share-snippet", &(frame + if dom::is_on("fit-height") { FIT_HEIGHT } else { "" }));
    Ok(())
}

/// The text is selected too, since a frame or a plain http page may not reach the clipboard.
pub(super) fn copy(id: &str) -> Done {
    let field = dom::element(id);
    js_sys::Function::from(js_sys::Reflect::get(&field, &"select".into())?).call0(&field)?;
    let (clipboard, text) = (dom::window().navigator().clipboard(), dom::value(id));
    wasm_bindgen_futures::spawn_local(async move {
        let is_copied = !clipboard.is_undefined()
            && wasm_bindgen_futures::JsFuture::from(clipboard.write_text(&text)).await.is_ok();
        dom::set_text("copied", if is_copied { "Copied." } else { "Selected. Copy it with your keyboard." });
    });
    Ok(())
}
