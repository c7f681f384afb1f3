//! The windows that pools and convolutions slide over the spatial axes.

use super::call::Call;
use super::layout::{self, OUTSIDE};
use super::{Result, require};

/// How the window moves along one axis.
struct Slide {
    len: usize,
    kernel: usize,
    stride: usize,
    dilation: usize,
    before: usize,
    after: usize,
}

pub struct Windows {
    slides: Vec<Slide>,
    input: Vec<usize>,
    /// The spatial shape of the output.
    pub shape: Vec<usize>,
}

impl Windows {
    /// `dilated` is whether the op has dilations in this opset.
    pub fn new(
        call: &Call,
        input: &[usize],
        kernel: &[usize],
        dilated: bool,
        ceil: bool,
    ) -> Result<Self> {
        let rank = input.len();
        require!(kernel.len() == rank, "the kernel {kernel:?} does not suit {rank} spatial axes");
        let list = |name, len, default| {
            let list = call.ints(name)?.map_or_else(|| Ok(vec![default; len]), layout::lengths)?;
            require!(list.len() == len, "`{name}` needs {len} values");
            Ok(list)
        };
        let (strides, pads) = (list("strides", rank, 1)?, list("pads", 2 * rank, 0)?);
        let dilations = if dilated { list("dilations", rank, 1)? } else { vec![1; rank] };
        let positive = ![kernel, &strides, &dilations].concat().contains(&0);
        require!(positive, "a kernel length, stride or dilation is 0");
        let padding = call.choice("auto_pad", &["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])?;
        let explicit = padding == "NOTSET";
        require!(explicit || pads.iter().all(|&pad| pad == 0), "it has `pads` and `auto_pad`");

        let (mut slides, mut shape) = (Vec::new(), Vec::new());
        for (axis, &len) in input.iter().enumerate() {
            let (kernel, stride, dilation) = (kernel[axis], strides[axis], dilations[axis]);
            let span = (kernel - 1) * dilation + 1;
            let same = (len.div_ceil(stride) * stride + span).saturating_sub(len + stride);
            let (before, after) = match padding {
                "SAME_UPPER" => (same / 2, same.div_ceil(2)),
                "SAME_LOWER" => (same.div_ceil(2), same / 2),
                _ => (pads[axis], pads[axis + rank]),
            };
            let padded = before + len + after;
            let mut places = padded.checked_sub(span).map_or(0, |room| room / stride + 1);
            // One more window may hang over the end, unless it would start in the padding.
            let overhangs = (places * stride + span) < padded + stride;
            if ceil && explicit && overhangs && places * stride < before + len {
                places += 1;
            }
            require!(places > 0, "a window of {span} does not fit in {padded}");
            shape.push(places);
            slides.push(Slide { len, kernel, stride, dilation, before, after });
        }
        layout::count(&[&shape, kernel].concat())?;
        Ok(Self { slides, input: input.to_vec(), shape })
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The offset in one channel of each tap of a window, [`OUTSIDE`] for padding. Taps that hang
    /// over the end of the padding are left out.
    pub fn taps(&self, window: usize) -> Vec<usize> {
        let places = layout::coordinates(&self.shape, window);
        let indices = self.slides.iter().zip(places).map(|(slide, place)| {
            let taps = (0..slide.kernel).map(|tap| place * slide.stride + tap * slide.dilation);
            let inside = |at: usize| at.checked_sub(slide.before).filter(|&at| at < slide.len);
            let end = slide.before + slide.len + slide.after;
            taps.filter(|&at| at < end).map(|at| inside(at).unwrap_or(OUTSIDE)).collect()
        });
        layout::select(&self.input, indices.collect())
    }
}
