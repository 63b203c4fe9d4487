//! Runs the examples in the pages on gtclang and on diagnostics.

use foehn_driver::{Program, SourceOptions};
use foehn_middle::domain::Domain;
use foehn_middle::interp::{self, Array, Scalars};
use foehn_middle::scalar::{Constant, Scalar};

use super::*;

/// The contents of each block of code in a language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(format!("{HERE}/../../../docs/{page}")).unwrap();
    let blocks = text.split("```").skip(1).step_by(2);
    blocks
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

/// Saves each block of C++ under the name in its first line, and runs the page's one command.
fn follow(page: &str) -> (Folder, Output) {
    let folder = Folder(TempDir::new().unwrap());
    for block in blocks(page, "cpp") {
        fs::write(folder.0.path().join(words(&block)[1]), &block).unwrap();
    }
    let [command] = &blocks(page, "sh")[..] else { panic!("expected one command") };
    let ["foehn", arguments @ ..] = &words(command)[..] else { panic!("expected `foehn`") };
    let output = folder.run(env!("CARGO_BIN_EXE_foehn"), arguments);
    (folder, output)
}

#[test]
fn diagnostics() {
    let (_, output) = follow("diagnostics.md");
    assert_eq!(
        String::from_utf8(output.stderr).unwrap().trim_end(),
        blocks("diagnostics.md", "text")[0].trim_end()
    );
}

#[test]
fn from_gtclang() {
    let (folder, output) = follow("from-gtclang.md");
    succeeds(output);
    succeeds(folder.run("c++", &["-std=c++14", "-I", HERE, "main.cpp", "-o", "main"]));
    succeeds(folder.run(folder.0.path().join("main"), &[]));
}

/// Each example ends in `// On a column where x is ..., y becomes ....`
#[test]
fn language() {
    let examples = [blocks("language.md", "cpp"), blocks("execution.md", "cpp")].concat();
    assert!(examples.len() > 3);
    for example in examples {
        let (_, claim) = example.split_once("// On a column where x is ").unwrap();
        let (x, y) = claim.trim_end().trim_end_matches('.').split_once(", y becomes ").unwrap();
        let [x, y] = [x, y].map(|column| {
            let values = words(column);
            Array::from_fn(Scalar::F64, [1, 1, values.len()], |[.., k]| {
                Constant::parse(Scalar::F64, values[k]).unwrap()
            })
        });
        let folder = Folder::with("example.cpp", &example);
        let program =
            Program::load(&folder.0.path().join("example.cpp"), &SourceOptions::default()).unwrap();
        assert_eq!(program.source.warnings, []);
        let domain = Domain::new(x.shape().map(|length| length as i64), [0; 3]);
        let mut fields = [x, Array::zeros(Scalar::F64, y.shape()).unwrap()];
        interp::run(
            &program.source.module,
            program.entry(0),
            &domain,
            &mut fields,
            &mut Scalars::new(),
        )
        .unwrap();
        assert_eq!(fields[1], y, "{example}");
    }
}
