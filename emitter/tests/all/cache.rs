//! The identity cache: what rebuilds a program, and what a broken folder does.

use std::fs;
use std::path::PathBuf;

use shaderproof_emitter::{Compiler, Options, Program, ProgramSource, Rebuild};

struct Folder(tempfile::TempDir);

impl Folder {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn with_shader(header: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("a.frag", &format!("{header}\n#include \"outer.glsl\"\nlayout(location = 0) out vec4 c;\nvoid main() {{ c = vec4(LEVEL); }}"));
        folder.write("lib/outer.glsl", "#include \"inner.glsl\"\n");
        folder.write("lib/inner.glsl", "#define LEVEL 0.25\n");
        folder
    }

    fn options(&self) -> Options {
        Options { include_dirs: vec![self.path("lib")], ..Options::default() }
    }

    fn compile(&self, compiler: &Compiler, options: &Options) -> (Program, Option<Rebuild>) {
        compiler.compile_explained(&ProgramSource::from_files(&[self.path("a.frag")]).unwrap(), options).unwrap()
    }

    fn entries(&self) -> Vec<PathBuf> {
        let files = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        files(self.path("cache")).flat_map(files).collect()
    }
}

fn level(program: &Program, value: f32) -> bool {
    program.modules[0].spirv.contains(&value.to_bits())
}

#[test]
fn each_part_of_the_identity_rebuilds_in_both_dialects() {
    for header in ["#version 330", "#version 450"] {
        let folder = Folder::with_shader(header);
        let (compiler, options) = (Compiler::with_cache(folder.path("cache")), folder.options());
        let (first, reason) = folder.compile(&compiler, &options);
        assert_eq!(reason, Some(Rebuild::NotCached));
        assert_eq!(first.includes, [folder.path("lib/inner.glsl"), folder.path("lib/outer.glsl")]);

        folder.write("lib/inner.glsl", "#define LEVEL 0.25\n");
        assert_eq!(folder.compile(&Compiler::with_cache(folder.path("cache")), &options), (first, None));

        folder.write("lib/inner.glsl", "#define LEVEL 0.75\n");
        let (program, reason) = folder.compile(&compiler, &options);
        assert_eq!((level(&program, 0.75), reason), (true, Some(Rebuild::Include(folder.path("lib/inner.glsl")))));

        folder.write("outer.glsl", "#define LEVEL 0.125\n");
        let (program, reason) = folder.compile(&compiler, &options);
        assert_eq!((level(&program, 0.125), reason), (true, Some(Rebuild::Shadowed(folder.path("outer.glsl")))));

        let defined = Options { defines: vec![("X".into(), "1".into())], ..options };
        assert_eq!(folder.compile(&compiler, &defined).1, Some(Rebuild::Defines));
        let flagged = Options { debug_info: true, ..defined };
        assert_eq!(folder.compile(&compiler, &flagged).1, Some(Rebuild::Flags));
        folder.write("a.frag", &format!("{header}\nvoid main() {{}}"));
        assert_eq!(folder.compile(&compiler, &flagged).1, Some(Rebuild::Source));
    }
}

#[test]
fn a_damaged_entry_is_a_miss() {
    let folder = Folder::with_shader("#version 330");
    let compiler = Compiler::with_cache(folder.path("cache"));
    let (good, _) = folder.compile(&compiler, &folder.options());
    let damages: [fn(&mut Vec<u8>); 3] =
        [Vec::clear, |bytes| bytes.truncate(40), |bytes| *bytes.last_mut().unwrap() ^= 1];
    for damage in damages {
        for path in folder.entries() {
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        assert_eq!(folder.compile(&compiler, &folder.options()), (good.clone(), Some(Rebuild::Damaged)));
        assert_eq!(folder.compile(&compiler, &folder.options()).1, None);
    }
}

#[test]
fn a_folder_that_cannot_be_written_is_no_error() {
    let folder = Folder::with_shader("#version 330");
    let compiler = Compiler::with_cache(folder.path("a.frag/cache"));
    assert!(level(&folder.compile(&compiler, &folder.options()).0, 0.25));
}

#[test]
fn threads_share_a_cache_that_stays_small_and_deletes_only_its_own_files() {
    let folder = Folder::with_shader("#version 330");
    (0..16).for_each(|bucket| folder.write(&format!("cache/{bucket:x}/notes.txt"), "mine"));
    let compiler = Compiler::with_bounded_cache(folder.path("cache"), 16 * 3 * 4096);
    let fill = || {
        for number in 0..100 {
            let options = Options { defines: vec![("N".into(), number.to_string())], ..folder.options() };
            assert!(level(&folder.compile(&compiler, &options).0, 0.25));
        }
    };
    std::thread::scope(|scope| drop([scope.spawn(fill), scope.spawn(fill)]));
    let (notes, own): (Vec<_>, Vec<_>) = folder.entries().into_iter().partition(|path| path.ends_with("notes.txt"));
    assert_eq!(notes.len(), 16);
    assert!((16..=48).contains(&own.len()), "{} entries", own.len());
}
