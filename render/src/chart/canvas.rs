//! The few shapes that charts are made of, in pixels.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::element::{Drawable, PointCollection};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub const WIDTH: i32 = 1000;
/// Stands for the colour of the page's text.
pub const INK: RGBColor = BLACK;
/// plotters divides a font's size by 1.24, so this is 12 pixels.
const FONT_SIZE: f64 = 12.0 * 1.24;
/// Text is not measured; this is a little over the mean width of a character.
const CHAR_WIDTH: f64 = 6.6;

pub type Pixel = (i32, i32);

pub struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

/// An SVG element that `draw` fills. `label` is what a screen reader says, and is not escaped.
pub fn svg(height: i32, label: &str, draw: impl FnOnce(&Canvas<'_>)) -> String {
    let mut svg = String::new();
    let size = (WIDTH as u32, height as u32);
    draw(&Canvas(SVGBackend::with_string(&mut svg, size).into_drawing_area()));
    // plotters escapes quotes and angle brackets in text, so these match only its own markup.
    svg.replacen("<svg ", &format!(r#"<svg class="chart" role="img" aria-label="{label}" "#), 1)
        .replace(r##""#000000""##, r#""currentColor""#)
        .replace(r#" opacity="1""#, "")
}

pub fn text_width(text: &str) -> i32 {
    (text.chars().count() as f64 * CHAR_WIDTH) as i32
}

impl<'a> Canvas<'a> {
    fn draw<E>(&self, element: E)
    where
        for<'e> &'e E: PointCollection<'e, Pixel>,
        E: Drawable<SVGBackend<'a>>,
    {
        self.0.draw(&element).expect("drawing into a string cannot fail");
    }

    pub fn line(&self, points: impl Into<Vec<Pixel>>, colour: impl Color, width: u32) {
        self.draw(PathElement::new(points, colour.stroke_width(width)));
    }

    pub fn polygon(&self, points: impl Into<Vec<Pixel>>, colour: impl Color) {
        self.draw(Polygon::new(points, colour.filled()));
    }

    pub fn dot(&self, centre: Pixel, colour: impl Color) {
        self.draw(Circle::new(centre, 3, colour.filled()));
    }

    /// Rectangles of one height, as a single comb-shaped polygon: a third of the bytes.
    pub fn bars(&self, xs: &[Range<i32>], y: Range<i32>, colour: impl Color) {
        let corners = |x: &Range<i32>| {
            [(x.start, y.end), (x.start, y.start), (x.end, y.start), (x.end, y.end)]
        };
        if !xs.is_empty() {
            self.polygon(xs.iter().flat_map(corners).collect::<Vec<_>>(), colour);
        }
    }

    pub fn rectangle(&self, x: Range<i32>, y: Range<i32>, colour: impl Color) {
        self.bars(&[x], y, colour);
    }

    /// The mark on an axis where its scale changes.
    pub fn slashes(&self, centres: [Pixel; 2]) {
        for (x, y) in centres {
            self.line([(x - 3, y + 3), (x + 3, y - 3)], INK.mix(0.7), 1);
        }
    }

    /// Text whose middle is at the height of `at`.
    pub fn text(&self, text: &str, at: Pixel, anchor: HPos) {
        let style = ("sans-serif", FONT_SIZE).into_font().color(&INK);
        self.draw(Text::new(text.to_owned(), at, style.pos(Pos::new(anchor, VPos::Center))));
    }

    /// Centred labels along a row, less those that would run into one before them in `labels`.
    /// Returns where the others stand.
    pub fn labels(&self, labels: impl IntoIterator<Item = (i32, String)>, y: i32) -> Vec<i32> {
        let mut taken: Vec<(i32, i32)> = Vec::new();
        for (x, label) in labels {
            let half = text_width(&label) / 2 + 3;
            if taken.iter().all(|(other, reach)| (x - other).abs() >= half + reach) {
                self.text(&label, (x.clamp(half, WIDTH - half), y), HPos::Center);
                taken.push((x, half));
            }
        }
        taken.into_iter().map(|(x, _)| x).collect()
    }

    /// A row of swatches and their names.
    pub fn legend(&self, (mut x, y): Pixel, entries: &[(&str, RGBAColor)]) {
        for &(name, colour) in entries {
            self.rectangle(x..x + 14, y - 5..y + 5, colour);
            self.text(name, (x + 19, y), HPos::Left);
            x += text_width(name) + 34;
        }
    }
}
