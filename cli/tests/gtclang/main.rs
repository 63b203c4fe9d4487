//! `foehn gtclang`: its command line, and its output under a C++ compiler.

mod docs;

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::TempDir;

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gtclang");
const SHIFT: &str = "stencil shift { storage a, b; var t; Do { vertical_region(k_start, k_end) {
  t = a[i + 1];
  b = t[i + 2];
} } };";

struct Folder(TempDir);

impl Folder {
    fn with(name: &str, contents: impl AsRef<[u8]>) -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        fs::write(folder.0.path().join(name), contents).unwrap();
        folder
    }

    fn run(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Output {
        Command::new(program.as_ref()).args(arguments).current_dir(&self.0).output().unwrap()
    }

    fn gtclang(&self, arguments: &[&str]) -> Output {
        self.run(env!("CARGO_BIN_EXE_foehn"), &[&["gtclang"], arguments].concat())
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

#[track_caller]
fn succeeds(output: Output) -> String {
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{stdout}{stderr}");
    stdout.into_owned()
}

#[track_caller]
fn fails(output: Output, status: i32, message: &str) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(status) && stderr.contains(message),
        "{:?}: {stderr}",
        output.status
    );
    assert!(output.stdout.is_empty());
}

fn run_model(precision: &str, compiler: &str, compiler_flags: &str) -> String {
    let folder = Folder::with("driver.cpp", fs::read(format!("{HERE}/model/driver.cpp")).unwrap());
    let (source, config) =
        (format!("{HERE}/model/model.cpp"), format!("--config={HERE}/model/config.json"));
    for backend in ["-backend=c++-naive -o naive.cpp", "-ogt.cpp"] {
        let common = vec![&*source, &config, precision, "-max-halo-size=2"];
        succeeds(folder.gtclang(&[common, words(backend)].concat()));
    }
    let flags = words("-std=c++14 -Wall -Wextra -Werror driver.cpp -o driver -I");
    succeeds(folder.run(compiler, &[flags, vec![HERE], words(compiler_flags)].concat()));
    succeeds(folder.run(folder.0.path().join("driver"), &[]))
}

#[test]
fn two_back_ends_side_by_side_compute_what_plain_loops_do() {
    assert_eq!(run_model("-precision=f64", "c++", "-O1 -fopenmp"), "passed with 8 bytes\n");
}

#[test]
fn so_they_do_in_single_precision_on_storages_of_unknown_size() {
    assert_eq!(
        run_model("-DDAWN_PRECISION=0", "clang++", "-DSTORES_HIDE_THEIR_SIZE"),
        "passed with 4 bytes\n"
    );
}

#[test]
fn storages_of_another_precision_do_not_compile() {
    let folder = Folder::with("s.cpp", SHIFT);
    succeeds(folder.gtclang(&words("s.cpp -backend=naive -o out.cpp")));
    let output = folder.run("c++", &["-fsyntax-only", "-DDAWN_PRECISION=0", "-I", HERE, "out.cpp"]);
    fails(output, 1, "see --precision");
}

#[test]
fn the_users_text_is_copied_byte_for_byte() {
    let (before, after) =
        (&b"// f\xf6hn\r\nconst char* unit = \"\xb0C\";\r\n"[..], &b"\r\nint\tlast;"[..]);
    let output = Folder::with("s.cpp", [before, SHIFT.as_bytes(), after].concat())
        .gtclang(&["s.cpp"])
        .stdout;
    for text in [before, after] {
        assert!(output.windows(text.len()).any(|window| window == text));
    }
}

#[test]
fn a_binary_named_gtclang_takes_a_build_scripts_flags() {
    let folder = Folder::with("s.cpp", format!("#if N == 2 && !defined M\n{SHIFT}\n#endif"));
    let link = folder.0.path().join("gtclang");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_foehn"), &link).unwrap();
    let flags = "--backend=c++-opt -fno-clang-format -opt-loop-order -merge-stages -max-fields=2 -freport-bc \
                 -DM s.cpp -std=c++14 -isystem elsewhere -- -Wall -D N=2 -UM -O2";
    assert!(
        succeeds(folder.run(&link, &words(flags))).contains("namespace cxxopt {\n\nclass shift {")
    );
    assert_eq!(folder.names(), ["gtclang", "s.cpp"]);
    assert!(succeeds(folder.run(&link, &["-version"])).starts_with("gtclang"));
    assert!(succeeds(folder.gtclang(&["--help"])).contains("-backend="));
}

#[test]
fn an_option_that_cannot_change_the_result_is_passed_over() {
    let folder = Folder::with("s.cpp", SHIFT);
    let plain = succeeds(folder.gtclang(&["s.cpp"]));
    for (flags, warns) in [
        ("-MF s.d -MT s.o -mllvm -x86 -resource-dir /r -Qunused-arguments -pipe -L lib -lm", false),
        ("--output-c-header=s.h -Xclang -load -Xclang plugin.so -fno-write-iir -nostdinc++", false),
        ("-write-iir", true),
        ("--analyze", true),
    ] {
        let output = folder.gtclang(&words(&format!("s.cpp {flags}")));
        assert_eq!(output.stderr.starts_with(b"warning[ignored-option]"), warns, "{flags}");
        assert_eq!(succeeds(output), plain, "{flags}");
    }
    assert_eq!(folder.names(), ["s.cpp"]);
}

#[test]
fn every_way_to_give_clang_a_macro_or_a_folder_counts() {
    let folder = Folder::with("s.cpp", "#include <n.h>\nN");
    for (name, value) in [("one", 1), ("two", 2)] {
        fs::create_dir(folder.0.path().join(name)).unwrap();
        fs::write(folder.0.path().join(name).join("n.h"), format!("#define N {value}")).unwrap();
    }
    for flags in [
        "-isystem two",
        "-isystem one -I two",
        "-idirafter two",
        "--include-directory=two",
        "--define-macro N=2",
        "-Wp,-DN=1,-UN,-D,N=2",
        "-Xpreprocessor -DN=2",
        "-Xclang -D -Xclang N=2",
    ] {
        assert_eq!(
            succeeds(folder.gtclang(&words(&format!("s.cpp -dump-pp {flags}")))),
            "2\n",
            "{flags}"
        );
    }
}

#[test]
fn a_refusal_leaves_no_file() {
    let folder = Folder::with("s.cpp", SHIFT);
    for (flags, status, message) in [
        ("-backend=cuda-ico", 1, "no `cuda-ico` back end"),
        ("-max-halo=2", 1, "s.cpp:2:7"),
        ("--message-format json -max-halo=2", 1, r#""code":"max-halo""#),
        ("--config=absent.json", 1, "absent.json"),
        ("-o s.cpp", 1, "one of the inputs"),
        ("-o s.cpp/out.cpp", 1, "cannot write `s.cpp/out.cpp`"),
        ("-backend=fpga", 2, "not `fpga`"),
        ("-backnd=gt", 2, "unknown option"),
        ("-max-halo 4", 2, "-max-halo=VALUE"),
        ("-max-hallo=2", 2, "did you mean `-max-halo`"),
        ("-backend=CUDA-ICO", 1, "no `CUDA-ICO` back end"),
        ("-include first.h", 2, "not supported"),
        ("-Xclang -include -Xclang first.h", 2, "not supported"),
        ("other.cpp", 2, "one input file"),
        ("-I", 2, "needs a value"),
    ] {
        fails(
            folder.gtclang(&words(&format!("s.cpp -write-sir -o out.cpp {flags}"))),
            status,
            message,
        );
        assert_eq!(folder.names(), ["s.cpp"]);
    }
    succeeds(folder.gtclang(&words("s.cpp -max-halo=3")));
}

#[test]
fn sir_is_written_in_the_current_folder_and_reads_back() {
    let folder = Folder::with("s.cpp", SHIFT);
    assert_eq!(
        succeeds(folder.gtclang(&words("s.cpp -write-sir -fno-codegen -o build/gen.cpp"))),
        ""
    );
    assert_eq!(folder.names(), ["gen.sir", "s.cpp"]);
    assert_eq!(
        succeeds(folder.gtclang(&words("s.cpp -dump-sir -fno-codegen"))).as_bytes(),
        folder.read("gen.sir")
    );
    let inlined = |file| {
        succeeds(folder.run(env!("CARGO_BIN_EXE_foehn"), &["opt", file, "--passes", "inline"]))
    };
    assert_eq!(inlined("gen.sir"), inlined("s.cpp"));
}

#[test]
fn binary_sir_is_protobuf() {
    let folder = Folder::with("s.cpp", "globals { int n = -1; double g = 2; };");
    succeeds(folder.gtclang(&words("s.cpp -write-sir -sir-format=byte -fno-codegen")));
    // Encoded by hand from the schema: the grid type, the file name, and a map of two entries.
    let head = b"\x08\x02\x12\x05s.cpp\x2a\x26";
    let n = b"\x0a\x12\x0a\x01n\x12\x0d\x10\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x30\x00";
    let g = b"\x0a\x10\x0a\x01g\x12\x0b\x19\0\0\0\0\0\0\0\x40\x30\x00";
    assert_eq!(folder.read("s.sir"), [&head[..], n, g].concat());
}

#[test]
fn the_preprocessed_source_can_be_printed() {
    let source = "#define TEXT(x) #x\n#define N 4\n#pragma gtclang no_codegen\nN + TEXT( a  \"b\\n\" N )\nend";
    let expected = "#pragma gtclang no_codegen\n4 + \"a \\\"b\\\\n\\\" N\"\nend\n";
    assert_eq!(succeeds(Folder::with("s.cpp", source).gtclang(&["s.cpp", "-dump-pp"])), expected);
}
