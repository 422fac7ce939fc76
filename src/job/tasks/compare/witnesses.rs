//! What a comparison holds the attributions against: other models, and a model that has learnt nothing.

use sha2::{Digest, Sha256};

use crate::boundary::Decision;
use crate::error::{Result, ensure};
use crate::job::sources::{Run, load_model};
use crate::job::workspace::Setup;
use crate::message::{Code, Note, message};
use crate::model::{AnyClassifier, Classifier};
use crate::random::{Purpose, stream};
use crate::settings::{CompareTask, MODEL, OTHER_MODELS, RETRAIN, Request};
use crate::train::{Fitted, fit};
use crate::{Matrix, words};

/// Up to this many multiply-adds a row, training more models is quick.
const SMALL_MODEL: usize = 2_000_000;

/// A network with its decision's logits for the data.
pub(super) struct Witness {
    pub network: AnyClassifier,
    pub logits: Matrix,
}

impl Witness {
    async fn new(run: &Run, setup: &Setup, network: AnyClassifier) -> Result<Self> {
        let logits =
            Decision::new(&network, setup.head.second_threshold())?.logits_paced(&setup.data.rows, &run.pace).await?;
        Ok(Self { network, logits })
    }

    /// The other models, each with its hash.
    pub async fn others(
        run: &Run,
        request: &Request,
        setup: &Setup,
        task: &CompareTask,
    ) -> Result<Vec<(Self, String)>> {
        let is_quick =
            setup.training.is_some() && task.other_models.is_empty() && setup.model.network.cost() <= SMALL_MODEL;
        let (retrain, mut others) = (task.retrain.unwrap_or(if is_quick { 2 } else { 0 }), Vec::new());
        ensure!(retrain <= 100, Settings, [RETRAIN, " must be at most 100"]);
        ensure!(
            retrain == 0 || setup.training.is_some(),
            Settings,
            [RETRAIN, " cannot go with ", MODEL],
            ["Use ", OTHER_MODELS]
        );
        for file in &task.other_models {
            let (model, hash) = load_model::read(run, file, &request.model, Some(&setup.data))?;
            let own = &setup.model.network;
            let is_alike = (model.network.features(), model.network.classes()) == (own.features(), own.classes())
                && model.schema.as_ref().is_none_or(|schema| {
                    schema.features == setup.data.schema.features || model.schema == setup.model.schema
                })
                && model.classes.as_ref().is_none_or(|classes| *classes == setup.classes);
            ensure!(
                is_alike,
                Model,
                "{file}: its features or classes are not those of the first model, in the same order"
            );
            others.push((Self::new(run, setup, model.network).await?, hash));
        }
        for turn in 1..=retrain as u64 {
            let (seed, sources) = (request.seed.wrapping_add(turn), &run.sources);
            let Fitted { model, .. } =
                fit(&setup.data, &request.model.training, seed, &sources.device, &sources.limits, &run.pace).await?;
            let hash = words::hex(&Sha256::digest(model.to_bytes()?));
            others.push((Self::new(run, setup, AnyClassifier::Own(model.network)).await?, hash));
        }
        run.note(Note::new(
            Code::OtherModels,
            match others.len() {
                0 => message!(
                    ["Agreement is not measured."],
                    [OTHER_MODELS, " or ", RETRAIN, " gives it models to compare with"]
                ),
                count => message!("Agreement is measured with {}.", words::counted(count, "other model")),
            },
        ));
        Ok(others)
    }

    /// The model with its weights shuffled. Its logits are centred on the data, so that it still has a boundary there.
    pub async fn shuffled(run: &Run, request: &Request, setup: &Setup) -> Result<Option<Self>> {
        let Some(network) = setup.model.network.network() else {
            let text = "The measure randomized is left out, since footpoint cannot shuffle this model's weights.";
            run.note(Note::new(Code::OtherModels, text));
            return Ok(None);
        };
        let network = network.shuffled(&mut stream(request.seed, Purpose::Weights, 1))?;
        let mut logits = Self::new(run, setup, AnyClassifier::Own(network.clone())).await?.logits;
        let mean = |class| (logits.column(class).map(f64::from).sum::<f64>() / logits.len() as f64) as f32;
        let means: Vec<f32> = (0..logits.columns()).map(mean).collect();
        logits.rows_mut().for_each(|row| row.iter_mut().zip(&means).for_each(|(logit, mean)| *logit -= mean));
        Ok(Some(Self { network: AnyClassifier::Own(network.less(&means)?), logits }))
    }
}
