//! A number as strict JSON can hold it.

use std::fmt;

use serde::de::{self, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Dtype;

/// JSON readers that use f64 round integers past this, so larger ones are written as strings.
const SAFE_INTEGER: u64 = 1 << 53;

#[derive(Clone, Copy, Debug)]
pub enum Number {
    Float(f64),
    Int(i64),
}

impl Number {
    /// A value of `dtype` with no more digits than tell it apart: `88.72284`, not
    /// `88.72283935546875`. [`Dtype::round`] gives the exact value back.
    pub fn short(dtype: Dtype, value: f64) -> Self {
        if dtype == Dtype::F64 {
            return Self::Float(value);
        } else if !dtype.is_float() {
            return Self::Int(value as i64);
        }
        let short = format!("{:e}", value as f32).parse().unwrap_or(value);
        Self::Float(if dtype.round(short) == value { short } else { value })
    }

    /// The value that a bit pattern of `dtype` stands for, with every digit of an integer.
    pub fn of_bits(dtype: Dtype, bits: u64) -> Self {
        if dtype.is_float() {
            Self::short(dtype, dtype.decode(bits))
        } else {
            Self::Int(dtype.int(bits))
        }
    }

    pub fn get(self) -> f64 {
        match self {
            Self::Float(value) => value,
            Self::Int(value) => value as f64,
        }
    }

    /// The bit pattern of the nearest value of `dtype`.
    pub fn bits(self, dtype: Dtype) -> u64 {
        match self {
            Self::Int(value) if dtype == Dtype::I64 => value as u64,
            _ => dtype.encode(self.get()),
        }
    }

    /// The bit pattern in `dtype`, as `0x42b17218`.
    pub fn hex(self, dtype: Dtype) -> String {
        format!("{:#0width$x}", self.bits(dtype), width = 2 + 2 * dtype.size())
    }
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

/// The same stored number: NaN equals NaN.
impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            _ => self.get() == other.get() || (self.get().is_nan() && other.get().is_nan()),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) if value.is_nan() => f.write_str("nan"),
            Self::Float(value) if value == 0.0 || (1e-4..1e9).contains(&value.abs()) => {
                write!(f, "{value}")
            }
            Self::Float(value) => write!(f, "{value:e}"),
        }
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Float(value) if value.is_finite() => serializer.serialize_f64(value),
            Self::Int(value) if value.unsigned_abs() <= SAFE_INTEGER => {
                serializer.serialize_i64(value)
            }
            _ => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NumberVisitor)
    }
}

struct NumberVisitor;

impl Visitor<'_> for NumberVisitor {
    type Value = Number;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a number, "nan", "inf" or "-inf""#)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Number, E> {
        Ok(Number::Float(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Number, E> {
        Ok(Number::Int(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Number, E> {
        Ok(i64::try_from(value).map_or(Number::Float(value as f64), Number::Int))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Number, E> {
        match text {
            "nan" => Ok(Number::Float(f64::NAN)),
            "inf" => Ok(Number::Float(f64::INFINITY)),
            "-inf" => Ok(Number::Float(f64::NEG_INFINITY)),
            _ => text
                .parse()
                .map(Number::Int)
                .map_err(|_| E::invalid_value(Unexpected::Str(text), &self)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_strict_and_reads_back() {
        for (number, json) in [
            (Number::short(Dtype::F32, 88.72284_f32.into()), "88.72284"),
            (Number::Float(f64::NAN), r#""nan""#),
            (Number::Float(f64::INFINITY), r#""inf""#),
            (Number::Float(f64::NEG_INFINITY), r#""-inf""#),
            (Number::Int(1 << 53), "9007199254740992"),
            (Number::Int(-(1 << 53) - 1), r#""-9007199254740993""#),
        ] {
            assert_eq!(serde_json::to_string(&number).unwrap(), json);
            assert_eq!(serde_json::from_str::<Number>(json).unwrap(), number);
        }
    }

    #[test]
    fn a_short_form_that_would_round_twice_is_not_used() {
        let value = f64::from(f32::from_bits(0x15ae_43fd));
        assert_eq!(Number::short(Dtype::F32, value).hex(Dtype::F32), "0x15ae43fd");
    }
}
