//! The JavaScript object that holds a run's input and takes its results.

use std::io;

use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen]
extern "C" {
    /// The class of that name in `js/run.ts`.
    #[derive(Clone)]
    pub type Host;

    #[wasm_bindgen(method)]
    fn read(this: &Host, into: &mut [u8]) -> usize;

    /// Takes a piece of the output.
    #[wasm_bindgen(method)]
    pub fn write(this: &Host, bytes: &[u8]);

    /// Takes a `BadRecord`.
    #[wasm_bindgen(method)]
    pub fn reject(this: &Host, json: &str);
}

impl io::Read for Host {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        Ok(Host::read(self, into))
    }
}

impl io::Write for Host {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Host::write(self, bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
