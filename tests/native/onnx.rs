//! ONNX import against PyTorch's, Keras's and scikit-learn's own answers, which the scripts make_*fixtures.py saved.

use footpoint::Matrix;
use footpoint::candle_core::Device;
use footpoint::model::{ClassPair, Classifier, Model};
use rten_onnx::onnx::{DataLocation, ModelProto, StringStringEntryProto};

use crate::support::*;

#[derive(serde::Deserialize)]
struct Answers {
    rows: Vec<Vec<f32>>,
    probabilities: Vec<Vec<f64>>,
    gradients: Vec<Vec<f64>>,
    classes: Option<Vec<String>>,
}

fn compare(name: &str) -> Result<(), String> {
    let answers: Answers =
        serde_json::from_slice(&fixture(&format!("{}.json", name.split('.').next().unwrap()))).unwrap();
    let model = load_model(&fixture(name)).map_err(|error| error.to_string())?;
    let rows = Matrix::new(answers.rows[0].len(), answers.rows.concat()).unwrap();
    let (logits, gradients) =
        model.network().logits_and_gradients(&rows, &vec![ClassPair { target: 1, against: 0 }; rows.len()]).unwrap();
    let softmax = |logits: &[f32]| {
        logits.iter().map(|own| 1.0 / logits.iter().map(|other| (other - own).exp()).sum::<f32>()).collect::<Vec<_>>()
    };
    let probabilities: Vec<f32> = logits.rows().flat_map(softmax).collect();
    for (what, found, wanted) in [
        ("probabilities", &probabilities[..], answers.probabilities.concat()),
        ("gradients", gradients.values(), answers.gradients.concat()),
    ] {
        if found.len() != wanted.len()
            || !found
                .iter()
                .zip(&wanted)
                .all(|(&found, wanted)| (f64::from(found) - wanted).abs() < 2e-5 * (1.0 + wanted.abs()))
        {
            return Err(format!("{what} {found:?} against {wanted:?}"));
        }
    }
    match answers.classes {
        Some(classes) if model.classes() != Some(&classes) => Err(format!("classes {:?}", model.classes())),
        _ => Ok(()),
    }
}

/// The models in a folder of fixtures, in order.
pub fn models_in(folder: &str) -> Vec<String> {
    let names =
        std::fs::read_dir(fixture_path(folder)).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> =
        names.filter(|name| name.ends_with(".onnx")).map(|name| format!("{folder}/{name}")).collect();
    names.sort();
    names
}

#[test]
fn every_fixture_gives_its_frameworks_probabilities_and_gradients() {
    let names = [models_in("onnx"), models_in("layers")].concat();
    assert!(names.len() >= 150, "only {} fixtures", names.len());
    let failures: Vec<String> =
        names.iter().filter_map(|name| Some(format!("{name}: {}", compare(name).err()?))).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn what_cannot_be_explained_is_refused_at_load() {
    let cases: [(&str, &[&str]); 10] = [
        ("keras_image", &["Normalization layer", "--saved-model"]),
        ("keras_table", &["Normalization layer", "--saved-model"]),
        ("multi_label", &["multi-label"]),
        ("clamped_sigmoid", &["after the Sigmoid"]),
        ("several", &["Tan, CumSum and Floor are not supported", "node \"/0/CumSum\" (CumSum)"]),
        ("batch_mean", &["(ReduceMean)", "batch axis"]),
        ("tree", &["(TreeEnsembleClassifier)", "not supported"]),
        ("recurrent", &["(LSTM)", "recurrent layer", "Python package"]),
        ("recurrent_old", &["(GRU)", "recurrent layer"]),
        ("attribute", &["node \"first\" (Relu)", "attribute \"slope\""]),
    ];
    for (name, fragments) in cases {
        assert_fails(load_model(&fixture(&format!("onnx/refused/{name}.onnx"))), fragments);
    }
}

#[test]
fn pickles_and_state_dicts_get_the_lines_that_export_them() {
    let header = br#"{"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}"#;
    let state_dict = [&(header.len() as u64).to_le_bytes()[..], header, &[0; 4]].concat();
    assert_fails(load_model(&state_dict), &["state dict", "torch.onnx.export"]);
    for bytes in [&b"\x80\x04\x95pickle"[..], b"PK\x03\x04checkpoint"] {
        assert_fails(load_model(bytes), &["pickle", "torch.onnx.export", "to_onnx"]);
    }
    for bytes in [&b"\x89HDF\r\n"[..], b"\x1c\0\0\0TFL3", &[&b"PK\x03\x04"[..], &[0; 26], b"metadata.json"].concat()] {
        assert_fails(load_model(bytes), &["Keras or TensorFlow Lite"]);
    }
}

pub fn edited(name: &str, edit: impl FnOnce(&mut ModelProto)) -> Vec<u8> {
    let mut proto = ModelProto::parse_buf(&fixture(&format!("onnx/{name}.onnx"))).unwrap();
    edit(&mut proto);
    proto.write_buf().unwrap()
}

pub fn entry(key: &str, value: &str) -> StringStringEntryProto {
    StringStringEntryProto { key: Some(key.into()), value: Some(value.into()) }
}

/// A fixture with its weights moved to a side file, and that file.
pub fn with_side_file(location: &str) -> (Vec<u8>, Vec<u8>) {
    let mut side = Vec::new();
    let model = edited("relu.default", |proto| {
        for tensor in &mut proto.graph.as_mut().unwrap().initializer {
            let bytes = tensor.raw_data.take().unwrap().into_inner();
            tensor.external_data = vec![
                entry("location", location),
                entry("offset", &side.len().to_string()),
                entry("length", &bytes.len().to_string()),
            ];
            tensor.data_location = Some(DataLocation::EXTERNAL);
            side.extend(bytes);
        }
    });
    (model, side)
}

#[test]
fn weights_are_read_from_a_side_file_in_the_models_own_folder_only() {
    let (model, side) = with_side_file("model.onnx.data");
    let load = |model: &[u8], side: &[u8]| Model::from_bytes(model, &Device::Cpu, |_| Ok(side.to_vec()));
    let rows = Matrix::new(4, vec![0.5, -1.0, 2.0, 0.25]).unwrap();
    let whole = load_model(&fixture("onnx/relu.default.onnx")).unwrap();
    assert_eq!(load(&model, &side).unwrap().network().logits(&rows).unwrap(), whole.network().logits(&rows).unwrap());
    assert_fails(load(&model, &side[..side.len() - 4]), &["\"model.onnx.data\" is too short"]);
    for location in ["../weights", "/weights", "sub\\weights"] {
        assert_fails(load(&with_side_file(location).0, &side), &["own folder"]);
    }
}

#[test]
fn an_old_opset_and_weights_that_are_not_finite_are_refused() {
    assert_fails(
        load_model(&edited("relu.legacy", |proto| proto.opset_import[0].version = Some(6))),
        &["opset 6", "7 and later"],
    );
    let poisoned = edited("relu.legacy", |proto| {
        proto.graph.as_ref().unwrap().initializer[0].raw_data.as_ref().unwrap().borrow_mut()[..4]
            .copy_from_slice(&f32::NAN.to_le_bytes());
    });
    assert_fails(load_model(&poisoned), &["NaN"]);
}

#[test]
fn declared_sizes_and_nesting_are_checked_before_anything_is_allocated() {
    assert_fails(load_model(b"\x12\xff\xff\xff\xff\x27"), &["longer than what holds it"]);
    let huge =
        edited("relu.legacy", |proto| proto.graph.as_mut().unwrap().initializer[0].dims = vec![1 << 40, 1 << 40]);
    assert_fails(load_model(&huge), &["past the limit"]);
    // A graph holds a node, which holds an attribute, which holds a graph.
    let wrap = |inner: Vec<u8>, tag: u8| [vec![tag, inner.len() as u8], inner].concat();
    let nested = (0..15).fold(Vec::new(), |graph, _| wrap(wrap(wrap(graph, 0x32), 0x2a), 0x0a));
    assert_fails(load_model(&wrap(nested, 0x3a)), &["levels deep"]);
}
