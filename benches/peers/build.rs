//! Generates prost's code for the workloads.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../schemas");
    let files = ["reading", "wide", "survey", "order", "series", "log"].map(|name| format!("{name}.proto"));
    prost_build::compile_fds(protox::compile(files, ["../schemas"])?)?;
    Ok(())
}
