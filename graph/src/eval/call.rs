//! What a kernel is given and what it gives back.
//!
//! A call notes which inputs and attributes its kernel asked for. Any other makes the node invalid,
//! so an op's signature is written once, by the code that reads it.

use std::cell::RefCell;

use super::tolerance::Rule;
use super::{Result, Value, invalid, layout, require};
use crate::{Attribute, Element, Node};

pub struct Call<'a> {
    pub node: &'a Node,
    pub opset: i64,
    pub inputs: &'a [Option<&'a Value>],
    inputs_read: RefCell<Vec<bool>>,
    attributes_read: RefCell<Vec<&'static str>>,
}

pub struct Outcome<'a> {
    pub values: Vec<Value>,
    /// For the first value.
    pub rule: Rule<'a>,
}

impl<'a> Outcome<'a> {
    pub fn new(value: Value, rule: Rule<'a>) -> Self {
        Self { values: vec![value], rule }
    }

    pub fn exact(value: Value) -> Self {
        Self::new(value, Rule::Exact)
    }

    pub fn and(mut self, more: impl IntoIterator<Item = Value>) -> Self {
        self.values.extend(more);
        self
    }
}

impl<'a> Call<'a> {
    pub fn new(node: &'a Node, opset: i64, inputs: &'a [Option<&'a Value>]) -> Self {
        let inputs_read = RefCell::new(vec![false; inputs.len()]);
        Self { node, opset, inputs, inputs_read, attributes_read: RefCell::default() }
    }

    pub fn op(&self) -> &'a str {
        &self.node.op
    }

    pub fn check_all_read(&self) -> Result<()> {
        let opset = self.opset;
        for (at, &read) in self.inputs_read.borrow().iter().enumerate() {
            require!(read, "it has no input {at} in opset {opset}");
        }
        for name in self.node.attributes.keys() {
            let read = self.attributes_read.borrow().contains(&name.as_str());
            require!(read, "it has no attribute `{name}` in opset {opset}");
        }
        Ok(())
    }

    pub fn optional(&self, at: usize) -> Option<&'a Value> {
        *self.inputs_read.borrow_mut().get_mut(at)? = true;
        self.inputs[at]
    }

    pub fn input(&self, at: usize) -> Result<&'a Value> {
        self.optional(at).ok_or_else(|| invalid(format!("input {at} is missing")))
    }

    fn typed(&self, at: usize, allowed: impl Fn(Element) -> bool) -> Result<&'a Value> {
        let input = self.input(at)?;
        require!(allowed(input.element), "input {at} cannot be {}", input.element);
        Ok(input)
    }

    pub fn float_input(&self, at: usize) -> Result<&'a Value> {
        self.typed(at, |element| element.float().is_some())
    }

    pub fn number_input(&self, at: usize) -> Result<&'a Value> {
        self.typed(at, |element| element != Element::Bool)
    }

    pub fn index_input(&self, at: usize) -> Result<&'a Value> {
        self.typed(at, |element| matches!(element, Element::I32 | Element::I64))
    }

    pub fn input_of(&self, at: usize, element: Element) -> Result<&'a Value> {
        self.typed(at, |found| found == element)
    }

    pub fn optional_of(&self, at: usize, element: Element) -> Result<Option<&'a Value>> {
        self.optional(at).map(|_| self.input_of(at, element)).transpose()
    }

    /// An optional input with one element.
    pub fn scalar_of(&self, at: usize, element: Element) -> Result<Option<&'a Value>> {
        let input = self.optional_of(at, element)?;
        require!(input.is_none_or(|x| x.len() == 1 && x.rank() < 2), "input {at} is no scalar");
        Ok(input)
    }

    /// Every input, all of one type.
    pub fn variadic(&self) -> Result<Vec<&'a Value>> {
        let element = self.input(0)?.element;
        (0..self.inputs.len()).map(|at| self.input_of(at, element)).collect()
    }

    /// An optional vector of i32 or i64.
    pub fn indices(&self, at: usize) -> Result<Option<Vec<i64>>> {
        let Some(input) = self.optional(at) else { return Ok(None) };
        require!(input.rank() == 1, "input {at} is no vector");
        Ok(Some(self.index_input(at)?.ints().into_iter().map(|x| x as i64).collect()))
    }

    /// A vector of i64.
    pub fn list(&self, at: usize) -> Result<Vec<i64>> {
        self.input_of(at, Element::I64)?;
        Ok(self.indices(at)?.unwrap_or_default())
    }

    /// A list that was the attribute `name` until it became input 1 in opset `since`.
    pub fn moved_list(&self, name: &'static str, since: i64) -> Result<Option<Vec<i64>>> {
        if self.opset < since {
            return Ok(self.ints(name)?.map(<[i64]>::to_vec));
        }
        self.optional(1).map(|_| self.list(1)).transpose()
    }

    pub fn attribute<T>(
        &self,
        name: &'static str,
        read: impl Fn(&'a Attribute) -> Option<T>,
    ) -> Result<Option<T>> {
        self.attributes_read.borrow_mut().push(name);
        let wrong = || invalid(format!("attribute `{name}` has the wrong type"));
        self.node.attributes.get(name).map(|found| read(found).ok_or_else(wrong)).transpose()
    }

    pub fn int(&self, name: &'static str) -> Result<Option<i64>> {
        self.attribute(name, |a| if let Attribute::Int(x) = a { Some(*x) } else { None })
    }

    pub fn required_int(&self, name: &'static str) -> Result<i64> {
        self.int(name)?.ok_or_else(|| invalid(format!("attribute `{name}` is missing")))
    }

    pub fn ints(&self, name: &'static str) -> Result<Option<&'a [i64]>> {
        self.attribute(name, |a| if let Attribute::Ints(x) = a { Some(&x[..]) } else { None })
    }

    pub fn optional_float(&self, name: &'static str) -> Result<Option<f64>> {
        self.attribute(name, |a| if let Attribute::Float(x) = *a { Some(x.into()) } else { None })
    }

    /// The default is an f32, as the attribute would be.
    pub fn float(&self, name: &'static str, default: f32) -> Result<f64> {
        Ok(self.optional_float(name)?.unwrap_or(default.into()))
    }

    /// One of `choices`, the first being the default.
    pub fn choice(&self, name: &'static str, choices: &[&'static str]) -> Result<&'a str> {
        let text = |a: &'a _| if let Attribute::Text(x) = a { Some(x.as_str()) } else { None };
        let chosen = self.attribute(name, text)?.unwrap_or(choices[0]);
        require!(choices.contains(&chosen), "`{name}` is `{chosen}`, not one of {choices:?}");
        Ok(chosen)
    }

    pub fn flag(&self, name: &'static str, default: bool) -> Result<bool> {
        let value = self.int(name)?.unwrap_or(default.into());
        require!(matches!(value, 0 | 1), "`{name}` is {value}, not 0 or 1");
        Ok(value == 1)
    }

    pub fn axis(&self, default: i64, rank: usize) -> Result<usize> {
        layout::index(self.int("axis")?.unwrap_or(default), rank)
    }

    /// An attribute that holds the number of a type.
    pub fn element(&self, name: &'static str) -> Result<Option<Element>> {
        let Some(number) = self.int(name)? else { return Ok(None) };
        require!(number > 0, "`{name}` is {number}, which is no type");
        let element = i32::try_from(number).ok().and_then(Element::from_repr);
        element.map(Some).ok_or_else(|| super::EvalError::Lacking(format!("type {number}")))
    }
}
