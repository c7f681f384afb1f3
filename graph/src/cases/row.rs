//! One row op under one stress.

use std::sync::Arc;

use ulpwatch_numerics::{Dtype, Step, Stress};

use super::builder::Builder;
use super::stress::{self, Rows};
use super::{Trial, input_sets};
use crate::Graph;

/// Adds the node of the op that is named, so that it works along each of the rows.
pub(super) type Along = fn(&mut Builder, &str, &Rows);
/// Each label with its graph, given the op's name and a maker of empty graphs.
pub(super) type Layouts = fn(&str, &mut super::layouts::List);

#[derive(Clone)]
pub struct RowCase {
    pub name: String,
    pub stress: Stress,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Rows { op: &'static str, opset: i64, along: Along, integers: bool },
    Layouts { op: &'static str, opset: i64, layouts: Layouts },
    Given(Arc<Graph>, Dtype),
}

impl RowCase {
    pub(super) fn along(
        op: &'static str,
        opset: i64,
        stress: Stress,
        along: Along,
        integers: bool,
    ) -> Self {
        Self {
            name: format!("{op}/{stress}"),
            stress,
            source: Source::Rows { op, opset, along, integers },
        }
    }

    pub(super) fn layouts(op: &'static str, opset: i64, layouts: Layouts) -> Self {
        let stress = Stress::Layout;
        Self {
            name: format!("{op}/{stress}"),
            stress,
            source: Source::Layouts { op, opset, layouts },
        }
    }

    /// A user's graph of one node, on the inputs that patterns get.
    pub fn given(name: String, graph: Graph, dtype: Dtype) -> Self {
        Self { name, stress: Stress::Layout, source: Source::Given(graph.into(), dtype) }
    }

    pub fn supports(&self, dtype: Dtype) -> bool {
        match self.source {
            Source::Given(_, own) => dtype == own,
            Source::Rows { integers: true, .. } if self.stress == Stress::Magnitude => true,
            _ => dtype.is_float(),
        }
    }

    pub fn steps(&self, dtype: Dtype) -> Vec<(Step, Trial)> {
        let labelled = match &self.source {
            &Source::Rows { op, opset, along, .. } => {
                let trial = |(step, rows): (Step, Rows)| {
                    let mut builder = Builder::new(dtype, opset);
                    along(&mut builder, op, &rows);
                    (step, builder.finish())
                };
                return stress::steps(self.stress, dtype).into_iter().map(trial).collect();
            }
            &Source::Layouts { op, opset, layouts } => {
                let mut list = super::layouts::List { dtype, opset, trials: Vec::new() };
                layouts(op, &mut list);
                list.trials
            }
            Source::Given(graph, _) => {
                let trial = |(label, inputs)| (label, Trial { graph: Graph::clone(graph), inputs });
                input_sets(graph).into_iter().map(trial).collect()
            }
        };
        let step = |(index, (label, trial))| (stress::named(index, label), trial);
        labelled.into_iter().enumerate().map(step).collect()
    }
}
