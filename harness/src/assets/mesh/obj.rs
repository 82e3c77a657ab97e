//! Wavefront OBJ files. Material libraries are not read.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::str::FromStr;

use glam::{Vec2, Vec3};

use super::geometry::{COLOR, Geometry, NORMAL, POSITION, UV, Values};
use super::selection::{Selection, check_name};
use crate::assets::{check_unpacked, past_limit, unsupported};
use crate::emitter::Diagnostic;
use crate::emitter::source::Place;
use crate::scene::RowOrder;

/// Cutting a concave face into triangles takes time with the square of this.
const MAX_FACE_CORNERS: usize = 16_384;
/// The most bytes of a line that a message quotes.
const QUOTED_BYTES: usize = 200;

/// The position, texture coordinate and normal of a vertex. Each counts from 1, and 0 is none.
type Corner = [u32; 3];
const CORNER_PARTS: [&str; 3] = ["vertex", "texture coordinate", "normal"];

#[derive(Clone, Copy)]
enum Shape {
    Face,
    Polyline,
    Points,
}

struct Element {
    shape: Shape,
    corners: Range<u32>,
    /// Its place in [`Obj::labels`].
    label: u32,
}

/// The object, groups and material that are in force, each as a place in [`Obj::names`].
#[derive(Clone, Copy, Default)]
struct Label {
    object: usize,
    groups: usize,
    material: usize,
}

#[derive(Default)]
pub(crate) struct Obj {
    positions: Vec<[f32; 3]>,
    /// Those of the positions up to the last that has one.
    colors: Vec<[f32; 3]>,
    uvs: Vec<[f32; 2]>,
    normals: Vec<[f32; 3]>,
    corners: Vec<Corner>,
    elements: Vec<Element>,
    labels: Vec<Label>,
    names: Vec<String>,
}

impl Obj {
    pub fn parse(text: &[u8], path: &Path) -> Result<Self, Diagnostic> {
        let mut obj = Self { labels: vec![Label::default()], names: vec![String::new()], ..Self::default() };
        // A face may come before its vertices, so the highest of each kind is checked at the end.
        let mut highest = [(0, 0); 3];
        let mut lines = lines(text);
        let mut joined = Vec::new();
        while let Some((start, mut line)) = lines.next() {
            if line.ends_with(b"\\") {
                joined.clear();
                while let Some(continued) = line.strip_suffix(b"\\") {
                    joined.extend(continued.iter().chain(b" "));
                    line = lines.next().unwrap_or_default().1;
                }
                joined.extend(line);
                line = &joined;
            }
            let known = obj.corners.len();
            obj.statement(line).map_err(|error| on_line(error, path, text, start))?;
            for corner in &obj.corners[known..] {
                for (highest, &index) in highest.iter_mut().zip(corner).filter(|(highest, index)| **index > highest.0) {
                    *highest = (index, start);
                }
            }
        }
        for (((index, start), count), noun) in highest.into_iter().zip(obj.counts()).zip(CORNER_PARTS) {
            if index as usize > count {
                let error = Diagnostic::new(format!("there is no {noun} {index}: the file has {count}"));
                return Err(on_line(error, path, text, start));
            }
        }
        Ok(obj)
    }

    fn counts(&self) -> [usize; 3] {
        [self.positions.len(), self.uvs.len(), self.normals.len()]
    }

    fn statement(&mut self, line: &[u8]) -> Result<(), Diagnostic> {
        let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let Some(keyword) = words.next() else { return Ok(()) };
        match keyword {
            b"v" => {
                let ([x, y, z, red, green, blue], count) = numbers(words, 3)?;
                if count >= 6 {
                    self.colors.resize(self.positions.len(), [1.0; 3]);
                    self.colors.push([red, green, blue]);
                }
                self.positions.push([x, y, z]);
            }
            b"vt" => self.uvs.push(numbers(words, 1)?.0),
            b"vn" => self.normals.push(numbers(words, 3)?.0),
            b"f" | b"fo" => self.element(Shape::Face, words)?,
            b"l" => self.element(Shape::Polyline, words)?,
            b"p" => self.element(Shape::Points, words)?,
            b"o" | b"g" | b"usemtl" => {
                let mut label = self.labels.last().copied().unwrap_or_default();
                *match keyword {
                    b"o" => &mut label.object,
                    b"g" => &mut label.groups,
                    _ => &mut label.material,
                } = self.names.len();
                self.labels.push(label);
                self.names.push(String::from_utf8_lossy(line[keyword.len()..].trim_ascii()).into());
            }
            b"curv" | b"surf" => {
                return Err(unsupported("free-form curves and surfaces are not read").help("export them as faces"));
            }
            _ => {}
        }
        let held = size_of_val(&self.corners[..]) + size_of_val(&self.elements[..]) + 48 * self.labels.len();
        check_unpacked(held as u64)
    }

    fn element<'w>(&mut self, shape: Shape, words: impl Iterator<Item = &'w [u8]>) -> Result<(), Diagnostic> {
        let first = self.corners.len();
        let counts = self.counts();
        for word in words {
            let corner = corner(word, counts).ok_or_else(|| {
                Diagnostic::new(format!("`{}` names no vertex", quoted(word)))
                    .help("they count from 1, or back from -1")
            })?;
            self.corners.push(corner);
        }
        let shape = match (shape, self.corners.len() - first) {
            (_, 1) => Shape::Points,
            (Shape::Face, 2) => Shape::Polyline,
            (Shape::Face, count) if count > MAX_FACE_CORNERS => {
                return Err(past_limit(format!("the face has more than the limit of {MAX_FACE_CORNERS} vertices")));
            }
            _ => shape,
        };
        let corners = first as u32..self.corners.len() as u32;
        self.elements.push(Element { shape, corners, label: self.labels.len() as u32 - 1 });
        Ok(())
    }

    /// Whether each label is selected.
    fn selected(&self, selection: &Selection) -> Result<Vec<bool>, Diagnostic> {
        let parts = |label: &Label| {
            let groups = &self.names[label.groups];
            [self.names[label.object].as_str(), groups].into_iter().chain(groups.split_ascii_whitespace())
        };
        let material = |label: &Label| self.names[label.material].as_str();
        check_name(selection.part, "object or group", self.labels.iter().flat_map(parts))?;
        check_name(selection.material, "material", self.labels.iter().map(material))?;
        let is_selected = |label| {
            selection.part.is_none_or(|wanted| parts(label).any(|part| part == wanted))
                && selection.material.is_none_or(|wanted| material(label) == wanted)
        };
        Ok(self.labels.iter().map(is_selected).collect())
    }

    pub fn geometry(&self, selection: &Selection) -> Result<Geometry, Diagnostic> {
        let selected = self.selected(selection)?;
        let mut geometry = Geometry { rows: Some(RowOrder::BottomUp), ..Geometry::default() };
        let mut vertices = Vertices::new(self.positions.len());
        let mut ring = Vec::new();
        let mut points = Vec::new();
        for element in self.elements.iter().filter(|element| selected[element.label as usize]) {
            let corners = &self.corners[element.corners.start as usize..element.corners.end as usize];
            ring.clear();
            ring.extend(corners.iter().map(|&corner| vertices.number(corner)));
            match element.shape {
                Shape::Face if ring.len() == 3 => geometry.triangles.extend(&ring),
                Shape::Face => {
                    points.clear();
                    points.extend(corners.iter().map(|corner| Vec3::from(self.positions[corner[0] as usize - 1])));
                    geometry.triangles.extend(triangulate(&points).into_iter().map(|corner| ring[corner]));
                }
                Shape::Polyline => geometry.lines.extend(ring.windows(2).flatten()),
                Shape::Points => geometry.points.extend(&ring),
            }
        }
        // A cloud of points often has no element at all.
        if self.elements.is_empty() {
            let normal = |index| if self.normals.len() == self.positions.len() { index } else { 0 };
            geometry.points =
                (1..=self.positions.len() as u32).map(|at| vertices.number([at, 0, normal(at)])).collect();
        }

        let corners = vertices.corners;
        check_unpacked(corners.len() as u64 * size_of::<[f32; 11]>() as u64)?;
        let has = |part: usize| corners.iter().any(|corner| corner[part] > 0);
        geometry.streams.push(gathered(POSITION, &self.positions, &corners, 0, [0.0; 3]));
        if has(2) {
            geometry.streams.push(gathered(NORMAL, &self.normals, &corners, 2, [0.0; 3]));
        }
        if has(1) {
            geometry.streams.push(gathered(UV, &self.uvs, &corners, 1, [0.0; 2]));
        }
        if !self.colors.is_empty() {
            geometry.streams.push(gathered(COLOR, &self.colors, &corners, 0, [1.0; 3]));
        }
        if has(2) {
            geometry.add_flat_normals();
        }
        Ok(geometry)
    }
}

/// Numbers the distinct corners in the order of their first use.
struct Vertices {
    corners: Vec<Corner>,
    /// The first vertex at each position, which is most often the only one.
    first: Vec<Option<u32>>,
    others: HashMap<Corner, u32>,
}

impl Vertices {
    fn new(positions: usize) -> Self {
        Self { corners: Vec::new(), first: vec![None; positions], others: HashMap::new() }
    }

    fn number(&mut self, corner: Corner) -> u32 {
        let next = self.corners.len() as u32;
        let mut vertex = *self.first[corner[0] as usize - 1].get_or_insert(next);
        if vertex != next && self.corners[vertex as usize] != corner {
            vertex = *self.others.entry(corner).or_insert(next);
        }
        if vertex == next {
            self.corners.push(corner);
        }
        vertex
    }
}

/// The values that one part of each corner names.
fn gathered<const N: usize>(name: &str, all: &[[f32; N]], corners: &[Corner], part: usize, absent: [f32; N]) -> Values {
    let value =
        |corner: &Corner| corner[part].checked_sub(1).and_then(|at| all.get(at as usize)).map_or(absent, |it| *it);
    Values::new(name, N, corners.iter().map(value).collect::<Vec<_>>().into_flattened())
}

/// Where each line starts, and its text without a comment or outer spaces.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next;
        let rest = text.get(start..)?;
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        next += length + if rest[length..].starts_with(b"\r\n") { 2 } else { 1 };
        let line = rest[..length].trim_ascii();
        // A name may hold a `#`, and a path may end in a backslash.
        Some(match line {
            _ if line.starts_with(b"mtllib") => (start, &[][..]),
            [b'o' | b'g' | b'u', ..] => (start, &line[..memchr::memmem::find(line, b" #").unwrap_or(line.len())]),
            _ => (start, line[..memchr::memchr(b'#', line).unwrap_or(line.len())].trim_ascii_end()),
        })
    })
}

fn on_line(error: Diagnostic, path: &Path, text: &[u8], start: usize) -> Diagnostic {
    let number = 1 + lines(text).take_while(|&(other, _)| other < start).count();
    let source = quoted(lines(&text[start..]).next().unwrap_or_default().1);
    let place = Place {
        file: path.display().to_string(),
        line: Some(number),
        column: 0,
        length: source.chars().count(),
        source,
    };
    Diagnostic { place: Some(Box::new(place)), ..error }
}

fn quoted(text: &[u8]) -> String {
    String::from_utf8_lossy(&text[..text.len().min(QUOTED_BYTES)]).into()
}

fn parsed<T: FromStr>(word: &[u8]) -> Option<T> {
    str::from_utf8(word).ok()?.parse().ok()
}

/// The first `N` numbers, of which those past `least` may be absent, and how many there were.
fn numbers<'w, const N: usize>(
    words: impl Iterator<Item = &'w [u8]>,
    least: usize,
) -> Result<([f32; N], usize), Diagnostic> {
    let mut numbers = [0.0; N];
    let mut count = 0;
    for (number, word) in numbers.iter_mut().zip(words) {
        *number = parsed(word).ok_or_else(|| Diagnostic::new(format!("`{}` is not a number", quoted(word))))?;
        count += 1;
    }
    if count < least {
        return Err(Diagnostic::new(format!("expected {least} numbers, found {count}")));
    }
    Ok((numbers, count))
}

/// Reads `1`, `1/2`, `1//3` or `1/2/3`. A negative index counts back from the latest of `counts`.
fn corner(word: &[u8], counts: [usize; 3]) -> Option<Corner> {
    let mut corner = [0; 3];
    for (at, digits) in word.split(|&byte| byte == b'/').enumerate().filter(|(_, digits)| !digits.is_empty()) {
        let index = i64::from(parsed::<i32>(digits)?);
        let index = if index < 0 { *counts.get(at)? as i64 + 1 + index } else { index };
        *corner.get_mut(at)? = u32::try_from(index).ok().filter(|&index| index > 0)?;
    }
    Some(corner).filter(|corner| corner[0] > 0)
}

/// The corners of triangles that cover a face, and wind as it does.
fn triangulate(points: &[Vec3]) -> Vec<usize> {
    let fan = (2..points.len()).map(|last| [0, last - 1, last]);
    let area = |[a, b, c]: [usize; 3]| (points[b] - points[a]).cross(points[c] - points[a]);
    let Some(normal) = fan.clone().map(area).sum::<Vec3>().try_normalize() else { return fan.flatten().collect() };
    if fan.clone().all(|triangle| area(triangle).dot(normal) >= 0.0) {
        return fan.flatten().collect();
    }
    let (right, up) = normal.any_orthonormal_pair();
    let flat = points.iter().map(|&point| Vec2::new(right.dot(point - points[0]), up.dot(point - points[0])));
    let mut corners = Vec::new();
    earcut::Earcut::new().earcut(flat.map(|point| point.as_dvec2().to_array()), &[], &mut corners);
    for triangle in corners.as_chunks_mut::<3>().0.iter_mut().filter(|triangle| area(**triangle).dot(normal) < 0.0) {
        triangle.reverse();
    }
    corners
}
