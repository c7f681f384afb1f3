//! The runtimes that ulpwatch knows by name. A new one is an adapter file and an entry here.

mod tract;

use crate::guest::Start;

pub struct Known {
    pub name: &'static str,
    pub source: Source,
}

#[derive(Clone, Copy)]
pub enum Source {
    /// Linked into ulpwatch, and perhaps also to be had as a wheel.
    BuiltIn(Start, Option<Wheel>),
    Wheel(Wheel),
}

/// A runtime's Python package, which has the runtime's name.
#[derive(Clone, Copy)]
pub struct Wheel {
    /// The source of its adapter.
    pub adapter: &'static str,
    /// What a release needs beside it, given the numbers of its version.
    pub needs: fn(&[u64]) -> Needs,
}

pub struct Needs {
    /// The versions of Python that the release has wheels for.
    pub python: &'static str,
    pub packages: &'static [&'static str],
}

pub const KNOWN: &[Known] = &[
    Known {
        name: "tract",
        source: Source::BuiltIn(
            tract::start,
            Some(Wheel {
                adapter: include_str!("../../python/run_tract.py"),
                needs: |_| Needs { python: ">=3.10,<3.14", packages: &["numpy"] },
            }),
        ),
    },
    Known {
        name: "onnxruntime",
        source: Source::Wheel(Wheel {
            adapter: include_str!("../../python/run_onnxruntime.py"),
            // Up to 1.18 it crashes with NumPy 2, and mostly does not say so.
            needs: |version| match version {
                [1, ..17, ..] => Needs { python: ">=3.9,<3.12", packages: &["numpy<2"] },
                [1, ..19, ..] => Needs { python: ">=3.9,<3.13", packages: &["numpy<2"] },
                [1, ..20, ..] => Needs { python: ">=3.9,<3.13", packages: &["numpy"] },
                _ => Needs { python: ">=3.11,<3.14", packages: &["numpy"] },
            },
        }),
    },
];

pub fn find(name: &str) -> Option<&'static Known> {
    KNOWN.iter().find(|known| known.name.eq_ignore_ascii_case(name))
}

impl Known {
    pub fn wheel(&self) -> Option<Wheel> {
        match self.source {
            Source::BuiltIn(_, wheel) => wheel,
            Source::Wheel(wheel) => Some(wheel),
        }
    }
}
