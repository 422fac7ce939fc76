//! Names the kinds of file that people have and footpoint does not read, with the way to convert each.

use crate::error::{Result, bail};
use crate::message::phrase;
use crate::settings::{DATA, MODEL};

struct ForeignFormat {
    what: &'static str,
    endings: &'static [&'static str],
    /// Bytes that such a file has, with their offset.
    marks: &'static [(usize, &'static [u8])],
    /// The function or program that reads it, if the advice needs one.
    reader: &'static str,
    advice: Advice,
}

#[derive(Clone, Copy)]
enum Advice {
    Sheet,
    Frame,
    Arrays,
    Scans,
    Picture,
    Unpack,
    Model,
    Other(&'static str),
}

const fn format(
    what: &'static str,
    endings: &'static [&'static str],
    marks: &'static [(usize, &'static [u8])],
    reader: &'static str,
    advice: Advice,
) -> ForeignFormat {
    ForeignFormat { what, endings, marks, reader, advice }
}

/// An ending is asked first, since it tells apart the formats that are zip or gzip files inside.
const FORMATS: &[ForeignFormat] = &[
    format("a NIfTI scan", &[], &[(344, b"n+1\0"), (4, b"n+2\0")], "", Advice::Other("Give its name the ending .nii")),
    format(
        "an Analyze or FreeSurfer scan",
        &[".hdr", ".img", ".mgz", ".mgh"],
        &[(344, b"ni1\0")],
        "nibabel",
        Advice::Scans,
    ),
    format("a DICOM scan", &[".dcm", ".dicom"], &[(128, b"DICM")], "dcm2niix", Advice::Scans),
    format("an NRRD or MetaImage scan", &[".nrrd", ".mha"], &[(0, b"NRRD000")], "SimpleITK", Advice::Scans),
    format(
        "an Excel workbook",
        &[".xlsx", ".xlsm", ".xlsb", ".xls"],
        &[(0, b"\xd0\xcf\x11\xe0"), (30, b"[Content_Types].xml")],
        "",
        Advice::Sheet,
    ),
    format("a spreadsheet", &[".ods", ".numbers"], &[], "", Advice::Sheet),
    format("a Parquet file", &[".parquet"], &[(0, b"PAR1")], "pandas.read_parquet", Advice::Frame),
    format("a Feather file", &[".feather", ".arrow"], &[(0, b"ARROW1")], "pandas.read_feather", Advice::Frame),
    format("an SPSS file", &[], &[(0, b"$FL2"), (0, b"$FL3")], "pandas.read_spss", Advice::Frame),
    format("a Stata file", &[".dta"], &[(0, b"<stata_dta>")], "pandas.read_stata", Advice::Frame),
    format("a SAS file", &[".sas7bdat", ".xpt"], &[], "pandas.read_sas", Advice::Frame),
    format("an SQLite database", &[], &[(0, b"SQLite format 3\0")], "pandas.read_sql", Advice::Frame),
    format(
        "an R data file",
        &[".rds", ".rdata", ".rda"],
        &[],
        "",
        Advice::Other("Load it in R, and save the table with write.csv"),
    ),
    format("a MATLAB file", &[".mat"], &[(0, b"MATLAB 5.0")], "scipy.io.loadmat", Advice::Arrays),
    format("an HDF5 file", &[".h5", ".hdf5", ".h5ad"], &[(0, b"\x89HDF\r\n")], "h5py.File", Advice::Arrays),
    format("an EDF recording", &[".edf"], &[], "mne.io.read_raw_edf", Advice::Arrays),
    format("a WAV recording", &[".wav"], &[(8, b"WAVEfmt")], "scipy.io.wavfile.read", Advice::Arrays),
    format("a PyTorch file", &[".pt", ".pth"], &[], "torch.load", Advice::Arrays),
    format(
        "a Python pickle",
        &[".pkl", ".pickle"],
        &[(0, b"\x80\x04\x95"), (0, b"\x80\x05\x95")],
        "pickle.load",
        Advice::Arrays,
    ),
    format("a model", &[".onnx", ".safetensors"], &[], "", Advice::Model),
    format("a NumPy file", &[], &[(0, b"\x93NUMPY")], "", Advice::Other("Give its name the ending .npy")),
    format("a PNG image", &[], &[(0, b"\x89PNG")], "", Advice::Other("Give its name the ending .png")),
    format("a JPEG image", &[], &[(0, b"\xff\xd8\xff")], "", Advice::Other("Give its name the ending .jpg")),
    format("a GIF image", &[".gif"], &[(0, b"GIF8")], "", Advice::Picture),
    format("a HEIC or AVIF image", &[".heic", ".avif"], &[(4, b"ftypheic"), (4, b"ftypavif")], "", Advice::Picture),
    format("a PGM or PPM image", &[".pgm", ".ppm"], &[], "", Advice::Picture),
    format(
        "a PDF document",
        &[".pdf"],
        &[(0, b"%PDF-")],
        "",
        Advice::Other("Export its table from the program that made it, as \"CSV UTF-8\""),
    ),
    format(
        "a zip archive",
        &[],
        &[(0, b"PK\x03\x04")],
        "",
        Advice::Other("Unpack it, and name what comes out. If it is a workbook, save the sheet as \"CSV UTF-8\""),
    ),
    format("a tar archive", &[], &[(257, b"ustar")], "", Advice::Unpack),
    format(
        "a compressed file",
        &[],
        &[(0, b"\x1f\x8b"), (0, b"BZh"), (0, b"\xfd7zXZ"), (0, b"\x28\xb5\x2f\xfd"), (0, b"7z\xbc\xaf")],
        "",
        Advice::Unpack,
    ),
];

impl ForeignFormat {
    fn refuse(&self) -> Result<()> {
        let reader = self.reader;
        let remedy = match self.advice {
            Advice::Sheet => "Save the sheet as \"CSV UTF-8\"".into(),
            Advice::Frame => phrase!["Read it with {reader}, and save it with .to_csv(\"data.csv\", index=False)"],
            Advice::Arrays => {
                phrase!["Read it with {reader}, and save its rows and labels with numpy.savez(\"data.npz\", x=x, y=y)"]
            }
            Advice::Scans => phrase!["Convert it to NIfTI (.nii.gz) with {reader}"],
            Advice::Picture => "Save it as PNG".into(),
            Advice::Model => phrase!["Give it as ", MODEL, ", with a table, an array or images as ", DATA],
            Advice::Unpack => "Unpack it, and name what comes out".into(),
            Advice::Other(advice) => advice.into(),
        };
        bail!(Data, [format!("this is {}, which cannot be read as it is", self.what)], [remedy])
    }
}

/// Fails if a file's name, which may be empty, or its bytes show a known format that is no table.
pub(crate) fn refuse_foreign(name: &str, bytes: &[u8]) -> Result<()> {
    let lower = name.to_ascii_lowercase();
    if [".json", ".jsonl"].iter().any(|ending| lower.ends_with(ending))
        && matches!(bytes.trim_ascii(), [b'{' | b'[', ..])
    {
        return format("a JSON file", &[], &[], "pandas.read_json", Advice::Frame).refuse();
    }
    // Text is a table whatever its name says: some programs export tab-separated text as .xls.
    if encoding_rs::Encoding::for_bom(bytes).is_some() || !bytes.iter().take(1 << 16).any(|&byte| byte < b'\t') {
        return Ok(());
    }
    refuse_ending(name)?;
    let is_marked = |&(at, mark): &(usize, &[u8])| bytes.get(at..).is_some_and(|rest| rest.starts_with(mark));
    FORMATS.iter().find(|format| format.marks.iter().any(is_marked)).map_or(Ok(()), ForeignFormat::refuse)
}

/// Whether a file's ending is that of a format which footpoint knows and cannot read.
#[cfg(target_arch = "wasm32")]
pub(crate) fn is_foreign_name(name: &str) -> bool {
    refuse_ending(name).is_err()
}

pub(super) fn refuse_ending(name: &str) -> Result<()> {
    let name = name.to_ascii_lowercase();
    let has_ending = |format: &&ForeignFormat| format.endings.iter().any(|ending| name.ends_with(ending));
    FORMATS.iter().find(has_ending).map_or(Ok(()), ForeignFormat::refuse)
}
