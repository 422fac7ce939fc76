//! What a baseline is chosen for, with and as.

use super::doubt::Refusal;
use super::peers::Peers;
use super::{Doubt, ExplainSettings, Reference};
use crate::boundary::{Decision, Query};
use crate::data::{Dataset, Domain};
use crate::model::ClassPair;

pub(super) struct Chosen {
    pub point: Vec<f32>,
    pub pair: ClassPair,
    /// Its index among the baselines that several samples can share.
    pub shared: Option<usize>,
    pub reference: Option<Reference>,
    /// For a contrast: what each feature argues for the other class, as a negative share of the attributions' sum.
    pub opposing: Vec<f32>,
    pub doubt: Option<Doubt>,
}

impl Chosen {
    pub fn new(point: Vec<f32>, pair: ClassPair) -> Self {
        Self { point, pair, shared: None, reference: None, opposing: Vec::new(), doubt: None }
    }
}

/// What the baselines of all samples are chosen with.
pub(super) struct Context<'a> {
    pub decision: &'a Decision<'a>,
    pub data: &'a Dataset,
    pub domain: &'a Domain,
    pub settings: &'a ExplainSettings,
    pub classes: &'a [String],
    pub peers: Option<&'a Peers>,
}

impl Context<'_> {
    /// How many rows the model puts in a class, if that has been worked out.
    pub fn rows_of(&self, class: usize) -> usize {
        self.peers.map_or(0, |peers| peers.rows(class).len())
    }

    /// Gives a point the sample's own values in the fixed features.
    pub fn hold(&self, point: &mut [f32], sample: &[f32]) {
        self.settings.fixed.iter().for_each(|&feature| point[feature] = sample[feature]);
    }
}

/// A sample, with the decision's logits for it.
pub(super) struct Subject<'a> {
    pub query: Query<'a>,
    /// Its place among all those explained.
    pub position: usize,
    /// What keys its randomness, whichever others are explained.
    pub key: usize,
    pub logits: &'a [f32],
}

pub(super) type Choice = std::result::Result<Chosen, Refusal>;
