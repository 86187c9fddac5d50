//! All that is particular to Arm's MPS2 AN386 board, as QEMU emulates it.

use core::convert::Infallible;

use cortex_m_semihosting::debug;
use {cortex_m as _, defmt_semihosting as _};

/// The first UART, for sending only.
pub struct Serial(());

impl Serial {
    const DATA: *mut u32 = 0x4000_4000 as _;
    const STATE: *const u32 = 0x4000_4004 as _;
    const CONTROL: *mut u32 = 0x4000_4008 as _;
    const BAUD_DIVIDER: *mut u32 = 0x4000_4010 as _;
    const CLOCK_HZ: u32 = 25_000_000;
    const BAUD: u32 = 115_200;
    const TRANSMIT_ENABLED: u32 = 1;
    const TRANSMIT_FULL: u32 = 1;

    pub fn open() -> Self {
        // SAFETY: these are the UART's registers, and nothing else uses it.
        unsafe {
            Self::BAUD_DIVIDER.write_volatile(Self::CLOCK_HZ / Self::BAUD);
            Self::CONTROL.write_volatile(Self::TRANSMIT_ENABLED);
        }
        Self(())
    }
}

impl embedded_io::ErrorType for Serial {
    type Error = Infallible;
}

impl embedded_io::Write for Serial {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        for &byte in bytes {
            self.flush()?;
            // SAFETY: this is the UART's data register, and it has room.
            unsafe { Self::DATA.write_volatile(byte.into()) };
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        // SAFETY: this is the UART's state register, and reading it changes nothing.
        while unsafe { Self::STATE.read_volatile() } & Self::TRANSMIT_FULL != 0 {}
        Ok(())
    }
}

/// How deep the stack has ever been: the start-up code paints it, and use rubs the paint off.
pub fn peak_stack_bytes() -> usize {
    unsafe extern "C" {
        static _stack_end: u32;
        static _stack_start: u32;
    }
    let mut word = &raw const _stack_end;
    let top = &raw const _stack_start;
    // SAFETY: the linker script puts these symbols at the two ends of the stack, which is all RAM.
    while word < top && unsafe { word.read_volatile() } == cortex_m_rt::STACK_PAINT_VALUE {
        word = word.wrapping_add(1);
    }
    top.addr() - word.addr()
}

/// Stops the emulator.
pub fn exit(is_success: bool) -> ! {
    loop {
        debug::exit(if is_success { debug::EXIT_SUCCESS } else { debug::EXIT_FAILURE });
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    exit(false)
}

#[cortex_m_rt::exception]
unsafe fn HardFault(_: &cortex_m_rt::ExceptionFrame) -> ! {
    exit(false)
}
