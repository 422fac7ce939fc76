//! Input past a limit is refused before memory is taken for its values.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use footpoint::Limits;
use footpoint::job::{Job, Request, Task};

use crate::support::*;

thread_local! {
    /// The bytes that this thread holds, and the most that it has held.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

fn count(change: isize) {
    let (held, most) = HELD.get();
    HELD.set((held + change, most.max(held + change)));
}

// SAFETY: each call is passed on to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn refusing_a_file_takes_little_more_than_its_bytes() {
    let rows = |count: usize| "1,2\n".repeat(count);
    let cases = [
        ("t.csv", format!("a,b\n{}", rows(200_001)).into_bytes(), false, "200,001 rows"),
        ("t.csv", rows(200_001).into_bytes(), true, "200,001 rows"),
        ("t.csv", vec![b','; 1_000_000], false, "1,000,001 features"),
        ("d.npy", npy("|u1", false, "(200001, 5)", &vec![0; 1_000_005]), false, "200,001 rows"),
        ("d.npz", npz(&[("x", &npy("|u1", false, "(2, 500000)", &vec![0; 1_000_000]))]), false, "500,000 features"),
    ];
    for (name, bytes, no_header, found) in cases {
        let mut request = Request::new(name, Task::Data);
        request.data.options.no_header = no_header;
        let job = Job::new(&workspace(&[(name, &bytes)], Limits::PAGE), request);
        HELD.set((0, 0));
        assert_fails(job.finish(), &[found, "past the limit"]);
        let most = HELD.get().1 as usize;
        assert!(most < bytes.len() + 300_000, "{found}: {most} bytes for a file of {}", bytes.len());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_array_on_the_disk_is_refused_by_its_header_alone() {
    let shell = crate::shell::Shell::new();
    shell.write("huge.npy", npy("|u1", false, "(1900, 1000000)", &[]));
    std::fs::File::options().write(true).open(shell.path("huge.npy")).unwrap().set_len(1_900_000_128).unwrap();
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", "ulimit -d 1500000; exec \"$0\" --device cpu data huge.npy", env!("CARGO_BIN_EXE_footpoint")]);
    let refusal = limited.current_dir(shell.0.path()).output().unwrap();
    let words = String::from_utf8(refusal.stderr).unwrap();
    assert!(refusal.status.code() == Some(1) && words.contains("values once unpacked"), "{words}");
}
