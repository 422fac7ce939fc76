//! The table of methods against axioms, with the example behind each violation.

use super::page::Html;
use crate::attribution::{Axiom, Verdict};
use crate::results::AxiomTable;
use crate::table::{Cell, Table, Tone};
use crate::words::{listed, shortened, significant};

pub(crate) const LEAD: &str = "Each method is tried on small networks, some written out and some random, from a baseline of zero. \"holds\" means that no case broke the axiom, which is no proof. A number is the size of a violation.";

pub(crate) fn table(axioms: &AxiomTable) -> Table {
    let cell = |verdict: &Verdict| match verdict.holds {
        true => Cell::from("holds".to_owned()),
        false => Cell { text: format!("fails by {}", significant(verdict.violation, 2)), tone: Tone::Bad },
    };
    let rows = axioms
        .methods
        .iter()
        .map(|row| [shortened(&row.method, 40).into()].into_iter().chain(row.verdicts.iter().map(cell)));
    Table::new([""].into_iter().chain(Axiom::ALL.map(Axiom::title)), rows)
}

/// What each axiom asks.
pub(crate) fn key() -> Vec<String> {
    let meaning = |axiom| match axiom {
        Axiom::Completeness => "the attributions add up to the change in output from the baseline to the sample",
        Axiom::Sensitivity => "a feature that alone changes the output gets some attribution",
        Axiom::Insensitivity => "a feature that the network ignores gets none",
        Axiom::ImplementationInvariance => "two networks that compute the same function get the same attributions",
        Axiom::Linearity => "a weighted sum of networks gets the same weighted sum of their attributions",
        Axiom::Symmetry => "two features that have the same value and play the same part get the same attribution",
    };
    Axiom::ALL.map(|axiom| format!("{}: {}.", axiom.title(), meaning(axiom))).to_vec()
}

pub(crate) fn advice(axioms: &AxiomTable) -> String {
    let sound = axioms.methods.iter().filter(|row| row.verdicts.iter().all(|verdict| verdict.holds));
    match &sound.map(|row| shortened(&row.method, 40)).collect::<Vec<_>>()[..] {
        [] => "Advice: each of these methods breaks an axiom, so read its example before you trust it.".into(),
        sound => format!(
            "Advice: prefer a method that broke no axiom: {}. The axioms say nothing of the baseline, which is still yours to choose.",
            listed(sound)
        ),
    }
}

pub(crate) fn examples(axioms: &AxiomTable) -> Vec<String> {
    let verdicts = axioms.methods.iter().flat_map(|row| row.verdicts.iter().map(move |verdict| (&row.method, verdict)));
    let broken = verdicts.filter(|(_, verdict)| !verdict.holds);
    broken
        .map(|(method, verdict)| {
            format!("{} breaks {}. {}", shortened(method, 40), verdict.axiom.title(), verdict.example)
        })
        .collect()
}

pub(super) fn lines(axioms: &AxiomTable) -> Vec<String> {
    [vec![LEAD.to_owned()], table(axioms).lines(false), key(), examples(axioms), vec![advice(axioms)]]
        .join(&String::new())
}

pub(super) fn report(axioms: &AxiomTable) -> String {
    let mut page = Html::default();
    page.element("h1", "Methods and axioms");
    page.element("p class=\"lead\"", LEAD);
    page.table(&table(axioms));
    page.list("ul", key());
    page.list("ul", examples(axioms));
    page.element("p", &advice(axioms));
    page.finish("methods and axioms", true)
}
