//! Writes generated programs and their scenes to a folder, for `shaderproof run FOLDER --against gl`.

#[path = "../tests/all/opengl/generated/mod.rs"]
mod generated;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [folder, count] = &arguments[..] else { return Err("usage: generate_programs FOLDER COUNT".into()) };
    Ok(generated::write(folder.as_ref(), 0..count.parse()?)?)
}
