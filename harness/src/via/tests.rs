//! A round trip sees what is wrong in a translation.

use std::sync::Arc;

use crate::emitter::target::bgfx::{Package, Renderer};
use crate::emitter::target::{Exported, Target};
use crate::formats;
use crate::harness::Harness;
use crate::plan::Plan;
use crate::scratch::assert_has;
use crate::{Config, Scene};

struct Bench {
    harness: Harness,
    scene: Scene,
    target: Target,
}

impl Bench {
    /// Also shows that the scene passes when nothing is changed.
    fn new(target: Target) -> Self {
        let scene =
            formats::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/via/probe.toml").as_ref(), &Default::default())
                .unwrap();
        let mut bench =
            Self { harness: Harness::new(&Config { cache: None, ..Config::default() }).unwrap(), scene, target };
        assert_eq!(bench.fault(|_| {}), "");
        bench
    }

    /// What goes wrong once `corrupt` has changed the translation.
    fn fault(&mut self, corrupt: impl FnOnce(&mut Exported)) -> String {
        let original = self.harness.compile(&self.scene).unwrap().remove(0).unwrap();
        let mut exported = Exported::new(&original, self.target).unwrap();
        corrupt(&mut exported);
        let program = match exported.to_vulkan(&original, self.harness.compiler()) {
            Ok(program) => Arc::new(program),
            Err(error) => return error.message,
        };
        let plan = Plan::new(&self.scene, &[Some(program)], self.harness.caps()).unwrap();
        let execution = self.harness.run_plan(&plan, &mut Default::default()).unwrap();
        assert!(execution.checks == 2 && execution.messages.is_empty(), "{:?}", execution.messages);
        execution.failures.iter().map(|failure| failure.diagnostic.message.as_str()).collect()
    }

    /// What goes wrong once two pieces of text have changed places in these stages.
    fn swapping(&mut self, stages: &[usize], a: &str, b: &str) -> String {
        self.fault(|exported| {
            let (Exported::Hlsl(translation) | Exported::Essl(translation)) = exported else { panic!("text") };
            for &stage in stages {
                let text = &mut translation.stages[stage].text;
                assert_has(text, a);
                *text = text.replace(a, "\0").replace(b, a).replace('\0', b);
            }
        })
    }

    fn editing(&mut self, stage: usize, edit: fn(&mut Package)) -> String {
        self.fault(|exported| {
            let Exported::Bgfx { packages, .. } = exported else { panic!("packages") };
            let mut package = Package::from_bytes(&packages[stage], Renderer::Spirv).unwrap();
            edit(&mut package);
            packages[stage] = package.to_bytes();
        })
    }
}

#[test]
fn a_wrong_register_offset_or_semantic_in_hlsl_fails() {
    let mut bench = Bench::new(Target::Hlsl);
    assert_has(&bench.swapping(&[1], "register(t0)", "register(t1)"), ".colour`");
    assert_has(&bench.swapping(&[1], "register(b0)", "register(b3)"), "register b3");
    assert_has(&bench.swapping(&[1], " red : ", " green : "), ".colour`");
    assert_has(&bench.swapping(&[1], "packoffset(c3.y)", "packoffset(c3.z)"), ".colour`");
    assert_has(&bench.swapping(&[1], "SV_Target0", "SV_Target1"), ".place`");
    assert_has(
        &bench.swapping(
            &[0],
            "aAt : TEXCOORD0;\n    float2 aUv : TEXCOORD1",
            "aAt : TEXCOORD1;\n    float2 aUv : TEXCOORD0",
        ),
        ".place`",
    );
    assert_has(&bench.swapping(&[1], "TEXCOORD0", "TEXCOORD1"), "no output in the place of");
    let published_wrong = bench.fault(|exported| {
        let Exported::Hlsl(translation) = exported else { panic!("HLSL") };
        (translation.slots.resources[1].texture, translation.slots.resources[2].texture) = (Some(1), Some(0));
    });
    assert_has(&published_wrong, ".colour`");
}

#[test]
fn a_wrong_name_offset_or_location_in_essl_fails() {
    let mut bench = Bench::new(Target::Essl);
    assert_has(&bench.swapping(&[1], "first", "second"), ".colour`");
    assert_has(&bench.swapping(&[1], "second", "third"), "`third`");
    assert_has(&bench.swapping(&[0, 1], "float red;", "float shift; float red;"), ".colour`");
    assert_has(&bench.swapping(&[1], "location = 0", "location = 1"), ".place`");
    assert_has(&bench.swapping(&[0], "location = 0", "location = 1"), ".place`");
}

#[test]
fn a_wrong_register_offset_or_attribute_in_a_bgfx_package_fails() {
    let mut bench = Bench::new(Target::Bgfx);
    let swap_samplers = |package: &mut Package| {
        let [.., first, second] = &mut package.records[..] else { panic!("two samplers") };
        std::mem::swap(&mut first.register, &mut second.register);
    };
    assert_has(&bench.editing(1, swap_samplers), ".colour`");
    assert_has(&bench.editing(1, |package| package.records[0].register += 4), ".colour`");
    assert_has(&bench.editing(0, |package| package.attributes.swap(0, 1)), ".place`");
    assert_has(&bench.editing(0, |package| package.hashes[1] ^= 1), "hashes");
}
