//! Two encodings of one function get one explanation.

use footpoint::Matrix;
use footpoint::attribution::Score;
use footpoint::job::Results;
use footpoint::model::{ClassPair, Classifier};
use rand::{Rng, SeedableRng};

use crate::graphs::{Graph, packed};
use crate::support::*;

const HIDDEN: &str = "c = Sub x mean; s = Div c std; g = Gemm s w b; h = Relu g";
const ONE_LOGIT: &str = "z = Gemm h v a";

/// Each one's nodes, the last of which is its output.
const ENCODINGS: [[&str; 3]; 19] = [
    [HIDDEN, ONE_LOGIT, "y = Identity z"],
    ["c = Sub x mean; s = Div c std; m = MatMul s w; g = Add b m; h = Relu g", "n = MatMul h v", "y = Add n a"],
    [
        "c = Sub x mean; s = Div c std; t = Transpose w; g = Gemm s t b transB:1; h = Max g zero",
        ONE_LOGIT,
        "y = Flatten z",
    ],
    [
        "c = Sub mean x; n = Neg c; r = Reciprocal std; s = Mul r n; g = Gemm s w b; h = Clip g zero",
        ONE_LOGIT,
        "y = Squeeze z axis",
    ],
    [
        "v2 = Mul std std; e = Sub v2 epsilon; s = BatchNormalization x ones zeros mean e; g = Gemm s w b; h = Relu g",
        ONE_LOGIT,
        "y = Identity z",
    ],
    [
        "c = Sub x mean; s = Div c std; g = Gemm s w b; u = Abs g; d = Add g u; h = Div d two",
        ONE_LOGIT,
        "y = Identity z",
    ],
    [HIDDEN, "t = Transpose v; m = Mul h t; n = ReduceSum m axis", "y = Add n a"],
    [HIDDEN, ONE_LOGIT, "y = Sigmoid z"],
    [HIDDEN, ONE_LOGIT, "p = Sigmoid z; q = Sub one p; y = Concat q p axis:1"],
    [HIDDEN, ONE_LOGIT, "p = Sigmoid z; q = Sub one p; r = Concat q p axis:1; y = Log r"],
    [HIDDEN, ONE_LOGIT, "o = Mul z zero; y = Concat o z axis:1"],
    [HIDDEN, ONE_LOGIT, "r = Div z two; l = Neg r; y = Concat l r axis:1"],
    [HIDDEN, "y = Gemm h pair shifts", ""],
    [HIDDEN, "z = Gemm h pair shifts", "y = Softmax z"],
    [HIDDEN, "z = Gemm h pair shifts", "y = LogSoftmax z"],
    [HIDDEN, "z = Gemm h pair shifts", "p = Softmax z; y = Log p"],
    [HIDDEN, "z = Gemm h pair shifts", "p = Softmax z; y = Gather p axis axis:1"],
    // One column of a multi-label model.
    [HIDDEN, ONE_LOGIT, "both = Concat h z axis:1; p = Sigmoid both; y = Gather p last axis:1"],
    [HIDDEN, ONE_LOGIT, "n = Neg last; y = Unsqueeze z n"],
];

fn explained(model: &[u8], rows: &[f32], scaling: [&[f32]; 2], baseline: &str, score: Score) -> Results {
    let files = [("m.onnx", model), ("x.npy", &npy_of("(40, 3)", rows))];
    let results = run_explain(&files, "x.npy", |request, task| {
        (request.model.file, request.model.mean, request.model.std) =
            (Some("m.onnx".into()), scaling[0].into(), scaling[1].into());
        (task.baseline, task.score, task.rows, task.search.count) =
            (baseline.into(), score, Some(vec![0..=5]), Some(200));
    });
    results.unwrap()
}

#[test]
fn a_network_gets_one_explanation_however_it_is_written() {
    let mut failures = Vec::new();
    for seed in 0..3 {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut draw = |count: usize| (0..count).map(|_| random.random_range(-1.0..1.0)).collect::<Vec<f32>>();
        let (mean, std) = ([50.0, -2.0, 0.0], [10.0, 0.5, 2.0]);
        let rows: Vec<f32> = (0..).zip(draw(120)).map(|(at, value)| mean[at % 3] + 2.0 * std[at % 3] * value).collect();
        let (v, first) = (draw(5), draw(5));
        let pair: Vec<f32> = first.iter().zip(&v).flat_map(|(first, v)| [*first, first + v]).collect();
        let weights = Graph::new(&[0, 3])
            .floats("mean", &[3], &mean)
            .floats("std", &[3], &std)
            .floats("w", &[3, 5], &draw(15))
            .floats("b", &[5], &draw(5))
            .floats("v", &[5, 1], &v)
            .floats("pair", &[5, 2], &pair)
            .floats("ones", &[3], &[1.0; 3])
            .floats("zeros", &[3], &[0.0; 3])
            .integers("axis", &[1], &[1])
            .integers("last", &[1], &[-1]);
        let constants = [("zero", 0.0), ("one", 1.0), ("two", 2.0), ("epsilon", 1e-5)];
        let weights = constants.into_iter().fold(weights, |graph, (name, value)| graph.floats(name, &[], &[value]));
        // The bias puts the boundary through the middle of the rows.
        let unbiased = load_model(&weights.clone().nodes(HIDDEN).nodes("y = MatMul h v").putting_out("y")).unwrap();
        let logits = unbiased.network().logits(&Matrix::new(3, rows.clone()).unwrap()).unwrap();
        let bias = -logits.values().iter().sum::<f32>() / 40.0;
        let weights = weights.floats("a", &[1], &[bias]).floats("shifts", &[2], &[3.0, 3.0 + bias]);
        let model = |parts: &[&str]| {
            parts
                .iter()
                .filter(|part| !part.is_empty())
                .fold(weights.clone(), |graph, part| graph.nodes(part))
                .putting_out("y")
        };

        let inside: [&[f32]; 2] = [&[], &[]];
        let mut models: Vec<_> = ENCODINGS.iter().map(|parts| (parts.join("; "), model(parts), inside)).collect();
        models.push(("packed".into(), packed(&models[2].1), inside));
        models.push(("--mean and --std".into(), model(&["g = Gemm x w b; h = Relu g; y = Gemm h v a"]), [&mean, &std]));
        for (baseline, score) in [("optimal", Score::Probability), ("mean", Score::Probability), ("zero", Score::Logit)]
        {
            let answer = |model: &[u8], scaling| -> Vec<f32> {
                let results = explained(model, &rows, scaling, baseline, score);
                results.explanations.iter().flat_map(|one| numbers(one).attributions.clone()).collect()
            };
            let wanted = answer(&models[0].1, inside);
            for (name, model, scaling) in &models[1..] {
                let gap = answer(model, *scaling).iter().zip(&wanted).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
                if gap > 1e-4 {
                    failures.push(format!("seed {seed}, {baseline}, {name}: {gap}"));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_fixture_is_the_same_model_with_its_lists_packed() {
    let paths = std::fs::read_dir(fixture_path("onnx")).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|ending| ending == "onnx")) {
        let bytes = std::fs::read(&path).unwrap();
        let [plain, packed] = [packed(&bytes), bytes].map(|bytes| {
            let model = load_model(&bytes).unwrap();
            let features = model.network().features();
            let row = Matrix::new(features, (0..features).map(|index| (index % 5) as f32 - 1.5).collect()).unwrap();
            (model.network().logits(&row).unwrap(), model.classes().map(<[String]>::to_vec))
        });
        assert_eq!(plain, packed, "{}", path.display());
    }
}

#[test]
fn whole_numbers_stay_whole_so_that_their_division_truncates() {
    let cases = [
        ("n = Neg seven", -3.0),
        ("m = Neg seven; n = Abs m", 3.0),
        ("n = Relu seven", 3.0),
        ("n = Clip seven two", 3.0),
        ("n = Pow seven exponent", 9.0),
        ("m = Pad seven pads; n = Gather m last", 3.0),
    ];
    for (nodes, wanted) in cases {
        let constants = [("seven", &[7][..]), ("two", &[2]), ("last", &[-1]), ("pads", &[1, 0])];
        let graph = constants.into_iter().fold(Graph::linear(&[1.0], 0.0), |graph, (name, values)| {
            graph.integers(name, &[values.len() as i64], values)
        });
        let graph =
            graph.floats("exponent", &[], &[1.52]).nodes(nodes).nodes("q = Div n two; f = Cast q to:1; y = Mul z f");
        let logits = load_model(&graph.putting_out("y")).unwrap().network().logits(&Matrix::new(1, vec![1.0]).unwrap());
        assert_eq!(logits.unwrap().values(), [0.0, wanted], "{nodes}");
    }
}

#[test]
fn the_logarithm_of_probabilities_is_not_taken_for_the_probabilities() {
    let graph = Graph::linear(&[1.0], 0.0).floats("one", &[], &[1.0]).floats("v", &[2, 1], &[1.0, 2.0]);
    let graph = graph.nodes("p = Sigmoid z; q = Sub one p; r = Concat q p axis:1; l = Log r; y = MatMul l v");
    let model = load_model(&graph.putting_out("y")).unwrap();
    for z in [-3.0_f32, 0.5, 2.0] {
        let (row, p) = (Matrix::new(1, vec![z]).unwrap(), 1.0 / (1.0 + f64::from(-z).exp()));
        let (logits, slope) =
            model.network().logits_and_gradients(&row, &[ClassPair { target: 1, against: 0 }]).unwrap();
        let found = [logits.values()[1], slope.values()[0]].map(f64::from);
        assert_close(&found, &[(1.0 - p).ln() + 2.0 * p.ln(), 2.0 - 3.0 * p], 1e-5);
    }
}
