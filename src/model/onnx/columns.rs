//! The front of a model that takes a table's raw columns: scikit-learn's imputers and encoders, and embeddings.
//!
//! Each tensor of this front is held as a constant that lists its [`Cell`]s, so the usual operators can move them about.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use rten_onnx::onnx::{DataType, GraphProto, NodeProto};

use super::builder::Builder;
use super::catalogue::{MACHINE_LEARNING, add_outputs};
use super::cells::{self, Cell, CellKind, Encoding};
use super::graph::{IN_PYTHON, Values, is_float, place_of};
use super::inputs::{self, element_of, name_of, sizes_of};
use super::operator::Operator;
use super::shapes::{self, Placement};
use super::value::{Constant, Value};
use crate::data::{Imputer, Intake, IntakeColumn};
use crate::error::{Error, Result, bail, ensure};
use crate::limits;
use crate::words::quoted;

/// The categories that one embedding may add. More are the words of a text, and no table's.
const MOST_EMBEDDED: usize = 20_000;

type Nodes<'a> = Vec<(usize, &'a NodeProto)>;

/// Whether the inputs are a table's columns, and not one array of real numbers.
pub(super) fn are_taken(graph: &GraphProto, needed: &[(usize, &NodeProto)]) -> bool {
    let all: Vec<_> = inputs::of(graph).collect();
    let mut varying: HashSet<&str> = all.iter().map(|input| name_of(input)).collect();
    let encodes = needed.iter().any(|(_, node)| {
        let (kind, varies) = (node.op_type.as_deref().unwrap_or(""), |name: &String| varying.contains(name.as_str()));
        let embeds = kind == "Gather" && node.input.get(1).is_some_and(varies);
        if node.input.iter().any(varies) && !matches!(kind, "Shape" | "Size") {
            varying.extend(node.output.iter().map(String::as_str).filter(|name| !name.is_empty()));
        }
        embeds || matches!(kind, "Imputer" | "OneHotEncoder" | "LabelEncoder")
    });
    let are_flat = all.iter().all(|input| matches!(sizes_of(input)[..], [_] | [_, Some(_)]));
    are_flat && (encodes || all.len() > 1 || all.iter().any(|input| !element_of(input).is_some_and(is_float)))
}

#[derive(Default)]
struct Front<'a> {
    cells: Vec<Cell>,
    /// The values that list cells.
    tensors: HashSet<&'a str>,
    /// The constants that are text.
    texts: HashMap<&'a str, String>,
}

/// Works through the front, and leaves variables in `values` for the nodes that remain, which it returns.
pub(super) fn read<'a>(
    graph: &'a GraphProto,
    needed: Nodes<'a>,
    output: &'a str,
    names: Option<Vec<String>>,
    values: &mut Values<'a>,
    builder: &mut Builder,
) -> Result<(Intake, Nodes<'a>)> {
    let mut front = Front::default();
    let (mut columns, are_inputs) = front.take_inputs(graph, values, builder)?;
    if let Some(names) = &names {
        ensure!(
            names.len() == columns.len(),
            Model,
            "{} feature_names do not fit {} columns",
            names.len(),
            columns.len()
        );
        columns.iter_mut().zip(names).for_each(|(column, name)| column.name.clone_from(name));
    }
    let mut rest = Vec::new();
    for (index, node) in needed {
        let is_ready = node.input.iter().all(|name| name.is_empty() || values.contains_key(name.as_str()));
        if !is_ready || !front.step(node, values, builder).map_err(|error| error.within(place_of(index, node)))? {
            rest.push((index, node));
        }
    }
    values.retain(|name, _| !front.texts.contains_key(name));

    let (mut seen, mut taken) = (HashSet::new(), Vec::new());
    let readers =
        rest.iter().flat_map(|(_, node)| node.input.iter().map(move |name| (name.as_str(), node.domain.as_deref())));
    for (name, domain) in readers.chain([(output, None)]).filter(|(name, _)| front.tensors.contains(name)) {
        let own = front.cells_of(&values[name]);
        if let Some(cell) = own.iter().find(|cell| cell.kind == CellKind::Whole && cell.code.is_none()) {
            let name = quoted(&columns[cell.column].name);
            ensure!(
                domain == Some(MACHINE_LEARNING),
                Model,
                "the column {name} is not floating point, so it has no gradient"
            );
        }
        taken.extend(seen.insert(name).then_some((name, own)));
    }
    let is_read = cells::settle(&mut columns, taken.iter().flat_map(|(_, cells)| cells.iter().copied()))?;
    // A data frame's columns that the pipeline drops need not be in the table.
    let kept = |column: usize| is_read[column] || !are_inputs;
    let mut features = 0;
    for (_, column) in columns.iter_mut().enumerate().filter(|(index, _)| kept(*index)) {
        column.first_feature = features;
        features += column.features();
    }
    builder.context.limits.check_data(1, features as u64)?;
    for (name, own) in taken {
        let variable = cells::computed(builder, &own, &columns, features)?.reshaped(values[name].shape().to_vec());
        values.insert(name, variable.into());
    }
    let columns = columns.into_iter().enumerate().filter(|(index, _)| kept(*index)).map(|(_, column)| column).collect();
    Ok((Intake { columns, is_named: are_inputs || names.is_some() }, rest))
}

impl<'a> Front<'a> {
    /// The columns, and whether each is an input that bears its name.
    fn take_inputs(
        &mut self,
        graph: &'a GraphProto,
        values: &mut Values<'a>,
        builder: &mut Builder,
    ) -> Result<(Vec<IntakeColumn>, bool)> {
        let (mut columns, mut are_inputs) = (Vec::new(), true);
        let truth = Encoding::new(["False", "True"].map(String::from).into(), [0.0, 1.0], None);
        for input in inputs::of(graph) {
            let (name, sizes, element) =
                (name_of(input), sizes_of(input), element_of(input).unwrap_or(DataType::FLOAT));
            ensure!(
                sizes[0].is_none_or(|rows| rows == 1),
                Model,
                "the input {} has a fixed batch; export a model of several columns with a batch of 1",
                quoted(name)
            );
            let shape: Vec<usize> = [1].into_iter().chain(sizes.get(1).copied().flatten()).collect();
            let width = builder.reserve(&shape)?;
            builder.context.limits.check_data(1, (columns.len() + width) as u64)?;
            let kind = match element {
                DataType::STRING => CellKind::Text,
                _ if is_float(element) => CellKind::Real,
                _ => CellKind::Whole,
            };
            let own = columns.len()..columns.len() + width;
            let code = (element == DataType::BOOL).then(|| truth.clone());
            let cells = own.clone().map(|column| Cell { column, kind, imputer: None, code: code.clone() }).collect();
            values.insert(name, self.tensor(builder, name, shape, cells)?);
            columns.extend(
                own.map(|column| {
                    IntakeColumn::named(if width == 1 { name.into() } else { format!("x{}", column + 1) })
                }),
            );
            are_inputs &= width == 1;
        }
        // An array of one number column is called X or input, whatever the column's name is.
        let is_array = columns.len() == 1 && self.cells[0].kind != CellKind::Text;
        Ok((columns, are_inputs && !is_array))
    }

    fn tensor(&mut self, builder: &mut Builder, name: &'a str, shape: Vec<usize>, cells: Vec<Cell>) -> Result<Value> {
        // A cell takes as much room as this many weights.
        builder.reserve(&[cells.len(), 20])?;
        self.tensors.insert(name);
        self.cells.extend(cells);
        let count = limits::product(&shape) as usize;
        Ok(Constant::integers(shape, (self.cells.len() - count..self.cells.len()).map(|cell| cell as i64)).into())
    }

    fn cells_of(&self, tensor: &Value) -> Vec<&Cell> {
        let Value::Constant(listed) = tensor else { return Vec::new() };
        listed.values.iter().map(|&cell| &self.cells[cell as usize]).collect()
    }

    /// Evaluates a node if it belongs to the front.
    fn step(&mut self, node: &'a NodeProto, values: &mut Values<'a>, builder: &mut Builder) -> Result<bool> {
        let is_new = |name: &String| !values.contains_key(name.as_str());
        ensure!(node.output.iter().all(is_new), Model, "its output has the name of another value");
        let are_cells: Vec<bool> = node.input.iter().map(|name| self.tensors.contains(name.as_str())).collect();
        let has_text = node.input.iter().any(|name| self.texts.contains_key(name.as_str()));
        let (operator, name) = (Operator::new(node, values)?, node.output.first().map_or("", String::as_str));
        let is_first_alone = are_cells.first() == Some(&true) && !are_cells[1..].contains(&true);
        let moves = match operator.kind {
            "Concat" | "FeatureVectorizer" => !are_cells.is_empty() && !are_cells.contains(&false),
            "Gather"
            | "ArrayFeatureExtractor"
            | "Slice"
            | "Split"
            | "Reshape"
            | "Flatten"
            | "Squeeze"
            | "Unsqueeze"
            | "Transpose"
            | "Identity" => is_first_alone,
            _ => false,
        };
        let is_constant = !are_cells.contains(&true) && operator.kind != "LabelEncoder" || operator.kind == "Shape";
        if !has_text && (moves || is_constant) {
            add_outputs(node, values, builder)?;
            let outputs = node.output.iter().map(String::as_str).filter(|name| moves && values.contains_key(name));
            self.tensors.extend(outputs);
            return Ok(true);
        }
        let of =
            |index: usize| Result::Ok((operator.input(index)?.shape().to_vec(), self.cells_of(operator.input(index)?)));
        let (shape, cells) = match (operator.kind, &are_cells[..]) {
            // skl2onnx has no constants of text, and looks one up instead.
            ("LabelEncoder", [false])
                if let Some([text]) = operator.attribute("values_strings").map(|list| &list.strings[..]) =>
            {
                self.texts.insert(name, text.clone());
                values.insert(name, 0.0.into());
                return Ok(true);
            }
            ("Where", [true, false, true]) if let Some(filling) = self.texts.get(node.input[1].as_str()) => {
                let (shape, own) = of(2)?;
                (shape, text_imputed(&of(0)?.1, &own, filling)?)
            }
            _ if has_text => return Ok(false),
            ("Cast", [true]) => (of(0)?.0, cast(&operator, builder, &of(0)?.1)?),
            ("Imputer", [true]) => (of(0)?.0, imputed(&operator, builder, &of(0)?.1)?),
            ("LabelEncoder", [true]) => (of(0)?.0, label_encoded(&operator, builder, &of(0)?.1)?),
            ("OneHotEncoder", [true]) => one_hot(&operator, builder, of(0)?)?,
            ("Add", [true, false]) if operator.constant(1)?.is_integer => offset(&operator, of(0)?)?,
            ("Gather", [false, true]) => embedded(&operator, builder, of(1)?)?,
            _ => return Ok(false),
        };
        operator.check_all_read()?;
        let tensor = self.tensor(builder, name, shape, cells)?;
        values.insert(name, tensor);
        Ok(true)
    }
}

fn cast(operator: &Operator, builder: &mut Builder, cells: &[&Cell]) -> Result<Vec<Cell>> {
    operator.skip(&["saturate", "round_mode"]);
    let to = DataType(operator.integer("to", 0) as i32);
    let one = |cell: &&Cell| {
        let (kind, code) = match (cell.kind, &cell.code) {
            (kind, Some(code)) if to == DataType::BOOL => {
                (kind, Some(code.mapped(builder, |value| f64::from(value != 0.0))?))
            }
            (kind, Some(code)) if !is_float(to) => (kind, Some(code.mapped(builder, f64::trunc)?)),
            (CellKind::Whole, None) if is_float(to) => (CellKind::Real, None),
            (_, None) if to == DataType::BOOL => {
                bail!(Model, "it casts a column to truth values, which have no gradient")
            }
            (CellKind::Real, None) if !is_float(to) => (CellKind::Index(0), None),
            (kind, code) => (kind, code.clone()),
        };
        Ok(Cell { kind, code, ..(*cell).clone() })
    };
    cells.iter().map(one).collect()
}

fn imputed(operator: &Operator, builder: &mut Builder, cells: &[&Cell]) -> Result<Vec<Cell>> {
    let (real, whole) = (operator.float("replaced_value_float", 0.0), operator.integer("replaced_value_int64", 0));
    let (marker, fillings) = match (operator.floats("imputed_value_floats"), operator.integers("imputed_value_int64s"))
    {
        (Some(fillings), _) => (real, fillings.values.to_vec()),
        (None, fillings) => (whole as f64, fillings.unwrap_or(&[]).iter().map(|&filling| filling as f64).collect()),
    };
    ensure!(
        [1, cells.len()].contains(&fillings.len()),
        Model,
        "it has {} values for {} columns",
        fillings.len(),
        cells.len()
    );
    let one = |(cell, &filling): (&&Cell, &f64)| {
        let mut cell = (*cell).clone();
        ensure!(
            filling.is_finite(),
            Model,
            "it has no value for a column that was empty in training; leave that column out"
        );
        match &cell.code {
            Some(code) => {
                let is_missing = |value: f64| value == marker || value.is_nan() && marker.is_nan();
                cell.code = Some(code.mapped(builder, |value| if is_missing(value) { filling } else { value })?);
            }
            None => {
                ensure!(cell.imputer.is_none(), Model, "it imputes a column for the second time");
                let marker = (!marker.is_nan()).then(|| (marker as f32).to_string());
                cell.imputer = Some(Imputer { marker, filling: (filling as f32).to_string() });
            }
        }
        Ok(cell)
    };
    cells.iter().zip(fillings.iter().cycle()).map(one).collect()
}

/// skl2onnx tests a text column for its mark of a missing value by a lookup, and then chooses between it and the filling.
fn text_imputed(tests: &[&Cell], cells: &[&Cell], filling: &str) -> Result<Vec<Cell>> {
    match (tests, cells) {
        ([Cell { column, code: Some(test), .. }], [cell @ Cell { code: None, imputer: None, .. }])
            if let ([marker], [(0, 1.0)], Some(0.0)) = (&test.categories[..], &test.values[..], test.otherwise)
                && *column == cell.column =>
        {
            Ok(vec![Cell {
                imputer: Some(Imputer { marker: Some(marker.clone()), filling: filling.into() }),
                ..(*cell).clone()
            }])
        }
        _ => bail!(Model, "it is supported on text only as an imputer"),
    }
}

/// The list in whichever of the attributes with this start and a type the node has.
fn categories(operator: &Operator, start: &str) -> Result<Rc<[String]>> {
    let texts =
        operator.attribute(&format!("{start}_strings")).into_iter().flat_map(|list| list.strings.iter().cloned());
    let whole = operator.integers(&format!("{start}_int64s")).into_iter().flatten().map(i64::to_string);
    let real =
        operator.attribute(&format!("{start}_floats")).into_iter().flat_map(|list| &list.floats).map(f32::to_string);
    let all: Rc<[String]> = texts.chain(whole).chain(real).collect();
    ensure!(!all.is_empty(), Model, "it lists no categories");
    Ok(all)
}

/// A cell that goes through a further encoding.
fn encoded(builder: &mut Builder, cell: &Cell, encoding: &Encoding) -> Result<Cell> {
    ensure!(!matches!(cell.kind, CellKind::Index(offset) if offset != 0), Model, "it encodes a computed value");
    builder.reserve(&[encoding.values.len(), 2])?;
    let code = match &cell.code {
        None => encoding.clone(),
        Some(earlier) => {
            builder.reserve(&[earlier.categories.len(), encoding.categories.len()])?;
            let looked_up = |value: f64| match encoding.categories.iter().position(|own| own.parse() == Ok(value)) {
                Some(found) => encoding.values.iter().find(|own| own.0 == found).map_or(0.0, |own| own.1),
                None => encoding.otherwise.unwrap_or(f64::NAN),
            };
            let code = earlier.mapped(builder, looked_up)?;
            Encoding { otherwise: code.otherwise.filter(|value| value.is_finite()), ..code }
        }
    };
    Ok(Cell { code: Some(code), ..cell.clone() })
}

fn label_encoded(operator: &Operator, builder: &mut Builder, cells: &[&Cell]) -> Result<Vec<Cell>> {
    let keys = categories(operator, "keys")?;
    let whole = operator.integers("values_int64s").into_iter().flatten().map(|&value| value as f64);
    let real = operator.floats("values_floats").map_or(Vec::new(), |values| values.values.to_vec());
    let values: Vec<f64> = whole.chain(real).collect();
    ensure!(values.len() == keys.len(), Model, "it must give one number for each category");
    // skl2onnx writes a default only if scikit-learn takes unknown categories too.
    let whole = operator.attribute("default_int64").map(|_| operator.integer("default_int64", 0) as f64);
    let otherwise = operator.attribute("default_float").map(|_| operator.float("default_float", 0.0)).or(whole);
    let encoding = Encoding::new(keys, values, otherwise.filter(|value| value.is_finite()));
    cells.iter().map(|cell| encoded(builder, cell, &encoding)).collect()
}

type Cells<C> = (Vec<usize>, Vec<C>);

fn one_hot(operator: &Operator, builder: &mut Builder, (shape, cells): Cells<&Cell>) -> Result<Cells<Cell>> {
    let (categories, otherwise) = (categories(operator, "cats")?, (operator.integer("zeros", 1) != 0).then_some(0.0));
    let shape = [shape, vec![categories.len()]].concat();
    builder.reserve(&[&shape[..], &[20]].concat())?;
    let indicator =
        |category: usize| Encoding { categories: categories.clone(), values: vec![(category, 1.0)], otherwise };
    let pairs = cells.iter().flat_map(|cell| (0..categories.len()).map(move |category| (cell, category)));
    Ok((shape, pairs.map(|(cell, category)| encoded(builder, cell, &indicator(category))).collect::<Result<_>>()?))
}

/// Columns that share one embedding each start at an offset of their own in it.
fn offset(operator: &Operator, (shape, cells): Cells<&Cell>) -> Result<Cells<Cell>> {
    let offsets = operator.constant(1)?;
    ensure!(shapes::broadcast(&shape, &offsets.shape)? == shape, Model, "it repeats a column of whole numbers");
    let one = |(cell, offset): (&Cell, f64)| match (cell.kind, &cell.code) {
        (CellKind::Whole | CellKind::Index(0), None) => {
            Ok(Cell { kind: CellKind::Index(offset as i64), ..cell.clone() })
        }
        _ => Err(Error::Model("it is not supported on this column".into())),
    };
    let offsets = Placement::broadcast(&offsets.shape, &shape).pick(&offsets.values);
    Ok((shape, cells.into_iter().zip(offsets).map(one).collect::<Result<_>>()?))
}

/// A column's categories are the whole numbers from 0, up to where the next column's part of the table starts.
fn embedded(operator: &Operator, builder: &mut Builder, (shape, cells): Cells<&Cell>) -> Result<Cells<Cell>> {
    let table = operator.constant(0)?;
    let (&[rows, width], 0) = (&table.shape[..], operator.integer("axis", 0)) else {
        bail!(Model, "a column can look up only the rows of a matrix")
    };
    let start = |cell: &&Cell| match (cell.kind, &cell.code) {
        (CellKind::Whole, None) => Some(0),
        (CellKind::Index(offset), None) => usize::try_from(offset).ok().filter(|&offset| offset < rows),
        _ => None,
    };
    let Some(starts) = cells.iter().map(start).collect::<Option<Vec<usize>>>() else {
        bail!(Model, "it looks up an embedding by a value that is no plain column of whole numbers")
    };
    let (shape, mut all, mut total) = ([shape, vec![width]].concat(), Vec::new(), 0);
    for (cell, &start) in cells.iter().zip(&starts) {
        let end = starts.iter().copied().filter(|&other| other > start).min().unwrap_or(rows);
        total += (end - start).max(1);
        ensure!(
            total <= MOST_EMBEDDED,
            Model,
            "it embeds over {} categories, as a model of text does; {}",
            crate::words::count(MOST_EMBEDDED),
            IN_PYTHON
        );
        builder.reserve(&[end - start + 20, width, 2])?;
        let categories: Rc<[String]> = (0..end - start).map(|category| category.to_string()).collect();
        all.extend((0..width).map(|place| {
            let values = (start..end).map(|row| table.values[row * width + place]);
            Cell { code: Some(Encoding::new(categories.clone(), values, None)), ..(*cell).clone() }
        }));
    }
    Ok((shape, all))
}
