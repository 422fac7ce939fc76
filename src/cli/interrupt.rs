//! Says what Ctrl-C has left behind.

use super::terminal::tell;

/// Prints a last line at Ctrl-C. The process still dies of the signal, so that a shell's loop stops too.
#[cfg(unix)]
pub(super) fn on_ctrl_c(last_words: impl Fn() -> String + Send + 'static) {
    use signal_hook::consts::SIGINT;

    // Without the handler, only the line is lost.
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT]) else { return };
    std::thread::spawn(move || {
        for signal in &mut signals {
            tell(&format!("\nInterrupted. {}", last_words()));
            drop(signal_hook::low_level::emulate_default_handler(signal));
        }
    });
}

#[cfg(not(unix))]
pub(super) fn on_ctrl_c(_: impl Fn() -> String + Send + 'static) {}
