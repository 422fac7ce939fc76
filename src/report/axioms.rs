//! The table of methods against axioms, with the example behind each violation.

use super::page::Html;
use crate::attribution::{Axiom, Verdict};
use crate::job::AxiomTable;
use crate::table::{Cell, Table, Tone};
use crate::words::{shortened, significant};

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
    [vec![LEAD.to_owned(), String::new()], table(axioms).lines(false), vec![String::new()], examples(axioms)].concat()
}

pub(super) fn report(axioms: &AxiomTable) -> String {
    let mut page = Html::default();
    page.element("h1", "Methods and axioms");
    page.element("p class=\"lead\"", LEAD);
    page.table(&table(axioms));
    page.list("ul", examples(axioms));
    page.finish("methods and axioms", true)
}
