//! The `data` task: a data set as it is read.

use crate::error::Result;
use crate::job::sources::{Run, Truth, load};
use crate::results::DataRows;
use crate::settings::Request;

pub(super) fn run(run: &Run, request: &Request) -> Result<DataRows> {
    let data = load::data(run, request, load::expected(request, None))?;
    let classes = data.labels().unwrap_or_default().0;
    let truth = Truth::built_in(request, &data, classes, true).of_each_row(&data);
    let (classes, labels) = data.labels.map(|labels| (labels.classes, labels.of_row)).unwrap_or_default();
    Ok(DataRows { schema: data.schema, rows: data.rows.into_matrix()?, classes, labels, truth })
}
