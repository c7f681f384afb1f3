//! A finding: one fault of one case, as people and scripts read it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::curve::Place;
use crate::{Bin, Curve, Dtype, Measure, Number, Point};

/// Ordered from the mildest to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Note,
    Minor,
    Major,
    Critical,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantArray, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Kind {
    NanOnset,
    InfOnset,
    WrongShape,
    Crash,
    Timeout,
    CoverageLost,
    SilentZero,
    Cancellation,
    Saturation,
    WrongValue,
    ReducedPrecision,
    BadFusion,
    SpecialValue,
    OutOfRange,
    Drift,
    FlushToZero,
    EarlyOverflow,
    SignedZero,
    PositionDependent,
    Nondeterministic,
    FusionMismatch,
    UnsupportedStep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Change {
    New,
    Worse,
    Known,
    Fixed,
}

/// One measure of one bin: the unit that regresses, and that an accept raises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site(pub Bin, pub Measure);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    /// Against the baseline, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// Whether this finding fails the run: it is a regression, or it is grave and not accepted.
    #[serde(default)]
    pub fails: bool,
    /// The affected point nearest to zero.
    pub onset: Option<Number>,
    /// The label of the onset's step, on a parameter axis. There the onset and a witness's one
    /// input are the step's value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// The far edge of the last affected bin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Number>,
    /// The result at the onset.
    pub witness: Option<Witness>,
    /// Where the witness stood, if the plan's long tensors do not show it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// The affected result with the largest error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worst: Option<Witness>,
    /// How many of the judged results are affected.
    #[serde(default)]
    pub count: u64,
    /// What is particular to this finding, in a sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Where on the curve it lies. Derived again from the curve, so never stored.
    #[serde(skip)]
    pub sites: BTreeSet<Site>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    pub input: Vec<Number>,
    /// `None` if the runtime gave no answer.
    pub got: Option<Number>,
    pub want: Option<Number>,
    /// The bit pattern of each input.
    #[serde(default)]
    pub bits: Vec<String>,
}

/// Why a case has no curve, though the runtime took its graph.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub detail: String,
    /// The end of what the runner wrote to its standard error.
    pub stderr: String,
    /// One input that is enough to cause it, if there is one.
    pub witness: Option<Witness>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Crash,
    Timeout,
    WrongShape,
}

impl Kind {
    /// Whether the runtime gave results to judge.
    pub const fn is_of_values(self) -> bool {
        use Kind::*;
        !matches!(self, WrongShape | Crash | Timeout | CoverageLost | UnsupportedStep)
    }

    /// What is wrong, as a heading.
    pub const fn title(self) -> &'static str {
        self.words().0
    }

    /// The likely cause, in one sentence.
    pub const fn cause(self) -> &'static str {
        self.words().1
    }

    const fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::NanOnset => (
                "NaN where a finite value is due",
                "An intermediate overflows, and Inf - Inf, Inf / Inf or 0 * Inf follows.",
            ),
            Self::InfOnset => (
                "Inf where a finite value is due",
                "An intermediate, such as exp(x) or a square, overflows before the result does.",
            ),
            Self::WrongShape => (
                "the output has the wrong shape or type",
                "The runtime misreads an axis, an attribute or a broadcast.",
            ),
            Self::Crash => (
                "the runtime died",
                "The kernel traps or throws on this input; the runner's stderr may say why.",
            ),
            Self::Timeout => (
                "the runtime did not answer in time",
                "A loop never ends on this input, or --timeout is too short for this runtime.",
            ),
            Self::CoverageLost => (
                "the runtime no longer runs this case",
                "A kernel was dropped, or this build leaves it out.",
            ),
            Self::SilentZero => (
                "zero where the true value is not",
                "Two terms cancel completely, or an intermediate overflows or underflows.",
            ),
            Self::Cancellation => (
                "the output moves in coarse steps",
                "Two nearly equal terms are subtracted, and only their rounding is left.",
            ),
            Self::Saturation => (
                "the output holds still while the true value moves on",
                "The input or the result is clamped too early, or passes through a narrow type.",
            ),
            Self::WrongValue => (
                "wrong values",
                "Another formula or constant is used, or an approximation outside its range.",
            ),
            Self::ReducedPrecision => (
                "results have fewer bits than their type",
                "The kernel computes or accumulates in a narrower format.",
            ),
            Self::BadFusion => (
                "right with the optimiser off, and wrong with it on",
                "A rewrite matches a graph that it does not fit, or its fused kernel is unstable.",
            ),
            Self::PositionDependent => (
                "the result depends on its place in the tensor",
                "The vector body and the scalar tail of the kernel use different formulas.",
            ),
            Self::Nondeterministic => (
                "the result changes from call to call",
                "Threads add in varying order, or the kernel reads memory that was never written.",
            ),
            Self::FusionMismatch => (
                "the optimiser changes the result's bits",
                "The fused kernel rounds in other places than the chain that it replaces.",
            ),
            Self::UnsupportedStep => (
                "the runtime refuses some of the case's graphs",
                "It has no kernel for this rank, axis or attribute.",
            ),
            Self::SpecialValue => (
                "a wrong answer for NaN, an infinity or an input outside the domain",
                "A clamp or a comparison drops the special value, or the formula has no case for it.",
            ),
            Self::OutOfRange => (
                "results that the op cannot give",
                "An approximation overshoots and is not clamped; the next op may turn it into NaN.",
            ),
            Self::Drift => (
                "error grew",
                "The kernel changed to a coarser approximation or another order of operations.",
            ),
            Self::FlushToZero => (
                "tiny values lose their digits",
                "Subnormal numbers are flushed to zero, or an intermediate underflows.",
            ),
            Self::EarlyOverflow => (
                "Inf just short of the largest finite value",
                "An intermediate is up to four times larger than the result.",
            ),
            Self::SignedZero => (
                "a zero has the other sign",
                "The formula adds zero or takes a magnitude on the way.",
            ),
        }
    }
}

impl Severity {
    /// Whether a finding this grave fails until it is fixed or accepted.
    pub fn blocks(self) -> bool {
        self >= Self::Major
    }
}

impl Witness {
    /// An input for which the runtime gave no answer.
    pub fn unanswered(dtype: Dtype, input: Vec<Number>) -> Self {
        let bits = input.iter().map(|x| x.hex(dtype)).collect();
        Self { input, got: None, want: None, bits }
    }

    pub fn of(curve: &Curve, Point(input, got, want): &Point) -> Self {
        let mut witness = Self::unanswered(curve.dtype, input.clone());
        if curve.axis.parameter().is_some() {
            witness.bits.clear();
        }
        Self { got: Some(*got), want: Some(*want), ..witness }
    }
}

impl Finding {
    /// A finding as it stands with no baseline.
    pub fn new(kind: Kind, severity: Severity, witness: Option<Witness>) -> Self {
        Self {
            kind,
            severity,
            change: None,
            fails: severity.blocks(),
            onset: witness.as_ref().and_then(|witness| witness.input.first().copied()),
            at: None,
            until: None,
            witness,
            place: None,
            worst: None,
            count: 0,
            detail: None,
            sites: BTreeSet::new(),
        }
    }

    /// A finding that begins at `first`, a point of `curve`.
    pub fn on(curve: &Curve, kind: Kind, severity: Severity, first: Option<&Point>) -> Self {
        let step = first.and_then(|point| curve.axis.step(curve.axis.bin(&point.input())));
        let witness = first.map(|point| Witness::of(curve, point));
        Self { at: step.map(|step| step.label.clone()), ..Self::new(kind, severity, witness) }
    }

    /// Grave, still there, and let through by the baseline.
    pub fn is_accepted(&self) -> bool {
        self.severity.blocks() && !self.fails && self.change != Some(Change::Fixed)
    }
}

impl From<FailureKind> for Kind {
    fn from(kind: FailureKind) -> Self {
        match kind {
            FailureKind::Crash => Self::Crash,
            FailureKind::Timeout => Self::Timeout,
            FailureKind::WrongShape => Self::WrongShape,
        }
    }
}
