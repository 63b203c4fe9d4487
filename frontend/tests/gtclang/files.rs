//! Files as people save them.

use crate::harness::*;

const SOURCE: &str = "#include \"sub folder/gain.hpp\"
globals { double rate; }; // NOTE
stencil s { /* NOTE */ storage x, a;
  Do { vertical_region(k_start, k_end) a = GAIN * ra\\
te * x; } };
";
const HEADER: &str = "#define GAIN \\\n  3 // NOTE\n";
const CONFIG: &str = "{\n  \"note\": \"NOTE\",\n  \"globals\": { \"rate\": 0.5 }\n}\n";

type Save = fn(&str) -> Vec<u8>;

const WAYS: [Save; 12] = [
    |text| text.into(),
    |text| text.replace('\n', "\r\n").into(),
    |text| text.replace('\n', "\r").into(),
    |text| format!("\u{feff}{text}").into(),
    |text| text.replace("  ", "\t").into(),
    |text| text.replace("  ", "\u{a0}").into(),
    |text| text.replace('\n', " \n").into(),
    |text| text.trim_end().into(),
    |text| text.replace("NOTE", "風 °C ветер").into(),
    |text| text.replace("NOTE", "föhn, µ°").chars().map(|latin| latin as u8).collect(),
    |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
];

#[test]
fn every_way_of_saving_gives_the_same_values() {
    for save in WAYS {
        let program =
            file(save(SOURCE)).with("sub folder/gain.hpp", save(HEADER)).config(save(CONFIG));
        program.run().gives("a", |p| 1.5 * p.x());
    }
}

#[test]
fn every_way_of_saving_gives_the_same_place_for_an_error() {
    for save in WAYS {
        let program =
            file(save(&SOURCE.replace("* x", "* z"))).with("sub folder/gain.hpp", save(HEADER));
        let (translation, sources) = translate(&program.main, &program.options);
        let place = sources.locate(translation.diagnostics[0].primary.span).unwrap();
        assert_eq!((place.line, place.column), (5, 6));
    }
}

#[test]
fn what_is_no_readable_file_is_refused() {
    let mut program = file("");
    assert!(program.module().functions.is_empty());
    for name in ["absent.cpp", ""] {
        program.main = program.path(name);
        assert_eq!(program.errors(), ["unreadable-file"]);
    }
}
