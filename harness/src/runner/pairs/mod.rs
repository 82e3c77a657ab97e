//! Judges pictures that some other renderer made against goldens, file by file.

mod captures;
mod search;

use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

pub(crate) use captures::compare_captures;
pub(crate) use search::find;

use self::search::Pair;
use super::saved::{SavedFolder, copy_command};
use super::{CaseResult, ImageResult, Status};
use crate::check::golden::{Mismatch, golden_picture};
use crate::emitter::Diagnostic;
use crate::emitter::source::{Confinement, ErrorKind};
use crate::files;
use crate::goldens::file_stem;
use crate::judge::{Evidence, Golden};
use crate::picture::{Effort, Picture, PngBands, Stored, StoredLayer, Unread};
use crate::scene::Tolerance;

/// What a result calls a file's only or main colour.
const PICTURE: &str = "image";

/// Judges pair after pair on one thread.
pub(crate) struct Comparer<'a> {
    tolerance: Tolerance,
    out: &'a Path,
    confinement: &'a Confinement,
    /// Whether a second thread may decode one file of each pair.
    has_spare_core: bool,
    /// The memory of the last pair, for the next.
    spare: Vec<Vec<u8>>,
}

/// What has come of the layers of a pair so far.
#[derive(Default)]
struct Judged {
    checks: usize,
    evidence: Option<Evidence>,
    failing: Vec<ImageResult>,
}

impl<'a> Comparer<'a> {
    pub fn new(tolerance: Tolerance, out: &'a Path, confinement: &'a Confinement, has_spare_core: bool) -> Self {
        Self { tolerance, out, confinement, has_spare_core, spare: Vec::new() }
    }

    /// Compares the two, and saves them in the output folder if they differ.
    pub fn judge(&mut self, pair: &Pair) -> CaseResult {
        let started = Instant::now();
        let mut saved = SavedFolder::fresh(self.out, &pair.name);
        let judged = self.judge_layers(pair, &mut saved);
        let result = match saved.commit().and(judged) {
            Ok(Judged { checks, evidence: Some(evidence), failing }) if failing.is_empty() => {
                CaseResult { checks, ..CaseResult::passed(&pair.name, evidence) }
            }
            Ok(Judged { checks, failing, .. }) => {
                let accept = Some(copy_command(&pair.actual, &pair.golden));
                CaseResult { checks, images: failing, accept, ..CaseResult::failed(&pair.name, []) }
            }
            Err(error) => CaseResult { checks: 1, ..CaseResult::failed(&pair.name, [error]) },
        };
        let file = Some(pair.actual.clone()).filter(|path| path.to_str().is_some() && result.status != Status::Pass);
        CaseResult { seconds: started.elapsed().as_millis() as f64 / 1000.0, file, ..result }
    }

    fn judge_layers(&mut self, pair: &Pair, saved: &mut SavedFolder) -> Result<Judged, Diagnostic> {
        self.confinement.admit(&pair.golden)?;
        self.confinement.admit(&pair.actual)?;
        let mut judged = Judged::default();
        if pair.golden.symlink_metadata().is_err() {
            read_layers(&pair.actual, Vec::new())?;
            let mut image = image_of(pair, PICTURE, Mismatch::Missing);
            image.actual = Some(saved.put_copy(PICTURE, "actual", &pair.actual)?);
            return Ok(Judged { checks: 1, failing: vec![image], ..judged });
        }
        if let Some(evidence) = passes_in_bands(pair, self.tolerance) {
            return Ok(Judged { checks: 1, evidence: Some(evidence), ..judged });
        }
        let (goldens, actuals) = self.read(pair)?;
        let is_whole_file = actuals.len() == 1 && actuals[0].windows.is_none();
        let mut goldens = goldens.into_iter().flatten();
        for StoredLayer { name, is_color, file, .. } in actuals {
            let tolerance = Tolerance { flip: self.tolerance.flip.filter(|_| is_color), ..self.tolerance };
            let (golden, own) = match goldens.next() {
                Some(golden) => in_one_format(golden.file, file),
                // A file that is its own golden must still hold no NaN.
                None => (Golden::Read(file.into_picture()), None),
            };
            let Some(expected) = golden.picture() else { continue };
            let actual = own.as_ref().unwrap_or(expected);
            judged.checks += 1;
            match golden.judge(actual, tolerance) {
                Ok(evidence) => judged.evidence = Some(evidence),
                Err(mismatch) if is_whole_file => {
                    let mut image = image_of(pair, PICTURE, mismatch);
                    image.actual = Some(saved.put_copy(PICTURE, "actual", &pair.actual)?);
                    saved.put_golden(&mut image, expected, actual, tolerance)?;
                    judged.failing.push(image);
                }
                Err(mismatch) => {
                    let mut image = image_of(pair, shown_name(&name), mismatch);
                    save_layer(saved, &mut image, [expected, actual], tolerance)?;
                    judged.failing.push(image);
                }
            }
            if is_whole_file {
                self.spare = own.into_iter().chain(golden.into_picture()).map(|picture| picture.texels).collect();
            }
        }
        Ok(judged)
    }

    /// The layers of the golden, or `None` if the files are the same, and the like layers of the other.
    fn read(&mut self, pair: &Pair) -> Result<(Option<Vec<StoredLayer>>, Vec<StoredLayer>), Diagnostic> {
        let for_actual = self.spare.pop().unwrap_or_default();
        let read_actual = || read_layers(&pair.actual, for_actual);
        if are_identical(&pair.golden, &pair.actual) {
            return Ok((None, read_actual()?));
        }
        let for_golden = self.spare.pop().unwrap_or_default();
        let read_golden = || read_layers(&pair.golden, for_golden);
        let [actuals, goldens] = if self.has_spare_core {
            thread::scope(|scope| {
                let golden = scope.spawn(read_golden);
                [read_actual(), golden.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))]
            })
        } else {
            [read_actual(), read_golden()]
        };
        let goldens = goldens?;
        let actuals = actuals?;
        match change_of_layout(&goldens, &actuals) {
            Some(change) => Err(Diagnostic::in_file(&pair.actual, change)
                .help(format!("to accept: {}", copy_command(&pair.actual, &pair.golden)))),
            None => Ok((Some(goldens), actuals)),
        }
    }
}

/// Judges two large 8-bit PNGs band by band, where each pixel stands on its own. A pair that does not pass is read whole.
fn passes_in_bands(pair: &Pair, tolerance: Tolerance) -> Option<Evidence> {
    if tolerance.flip.is_some() || tolerance.pixels > 0 {
        return None;
    }
    let mut goldens = PngBands::open(&pair.golden)?;
    let actuals = PngBands::open(&pair.actual)?;
    if goldens.size() != actuals.size() || are_identical(&pair.golden, &pair.actual) {
        return None;
    }
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(2);
        scope.spawn(move || goldens.try_for_each(|band| sender.send(band)).is_ok());
        let mut evidence = None;
        for actual in actuals {
            let golden = Golden::Read(receiver.recv().ok()??);
            evidence = Some(golden.judge(&actual?, tolerance).ok()?);
        }
        evidence
    })
}

/// All that a file holds. One with more than can be judged is refused.
fn read_layers(path: &Path, spare: Vec<u8>) -> Result<Vec<StoredLayer>, Diagnostic> {
    let file = Stored::read_into(path, spare)?;
    let (fault, help) = match file.unread() {
        None => return Ok(file.into_layers()),
        Some(Unread::Frames) => ("it is an animation, which cannot be compared", "save each frame as a file"),
        Some(Unread::Levels) => ("it has mip levels, which cannot be compared", "save each level as a file"),
    };
    Err(Diagnostic::in_file(path, fault).of_kind(ErrorKind::Unsupported).help(help))
}

fn shown_name(layer: &str) -> &str {
    if layer.is_empty() { PICTURE } else { layer }
}

/// How the layers of two files, or their windows, fail to pair up.
fn change_of_layout(goldens: &[StoredLayer], actuals: &[StoredLayer]) -> Option<String> {
    let [before, after] =
        [goldens, actuals].map(|layers| layers.iter().map(|layer| shown_name(&layer.name)).collect::<Vec<_>>());
    if before != after {
        return Some(format!("its layers and channels changed from [{}] to [{}]", before.join(", "), after.join(", ")));
    }
    let (golden, actual) = goldens.iter().zip(actuals).find(|(golden, actual)| golden.windows != actual.windows)?;
    let [before, after] =
        [golden, actual].map(|layer| layer.windows.map_or("the whole picture".into(), |windows| windows.to_string()));
    Some(format!("the window of `{}` changed from {before} to {after}", shown_name(&actual.name)))
}

/// The golden and the actual picture. The file that knows more lends its format to the other.
fn in_one_format(golden: Stored, actual: Stored) -> (Golden, Option<Picture>) {
    let [golden_origin, actual_origin] = [&golden, &actual].map(|file| file.origin().cloned());
    let knowledge = |file: &Stored| (file.format().is_some(), file.is_shallow_png());
    let [golden, actual] = if knowledge(&golden) > knowledge(&actual) {
        let golden = golden.into_picture();
        let actual = golden_picture(actual, &golden);
        [golden, actual]
    } else {
        let actual = actual.into_picture();
        [golden_picture(golden, &actual), actual]
    };
    (Golden::new(golden, golden_origin, actual_origin.as_ref()), Some(actual))
}

fn image_of(pair: &Pair, name: &str, mismatch: Mismatch) -> ImageResult {
    let source = Some(pair.golden.clone()).filter(|path| path.to_str().is_some());
    ImageResult::new(name, Some(mismatch), source)
}

/// Saves one layer of each file, since copies of the files would show another.
fn save_layer(
    saved: &mut SavedFolder,
    image: &mut ImageResult,
    [golden, actual]: [&Picture; 2],
    tolerance: Tolerance,
) -> Result<(), Diagnostic> {
    let stem = file_stem(&image.name);
    saved.put_actual(image, actual)?;
    image.golden = Some(saved.put(&format!("{stem}.golden.{}", golden.extension()), &golden.encode(Effort::Fast)?)?);
    saved.put_diff(image, golden, actual, tolerance)
}

/// Whether two regular files can be read and hold the same bytes.
fn are_identical(a: &Path, b: &Path) -> bool {
    let length = |path: &Path| path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
    length(a).is_some() && length(a) == length(b) && files::digest(a).is_some_and(|hash| Some(hash) == files::digest(b))
}
