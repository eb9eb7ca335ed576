//! `termios`.

use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;

use crate::arguments::{Descriptor, convert, convert_all};
use crate::constants::{Constants, add_constants};
use crate::sys::{self, Plain};

static ERROR: ModuleError = ModuleError::new("termios.error", &exc::Exception);

static CONSTANTS: Constants = constants!(
    B0 B50 B75 B110 B134 B150 B200 B300 B600 B1200 B1800 B2400 B4800 B9600 B19200 B38400 B57600 B115200 B230400 B460800
    B500000 B576000 B921600 B1000000 B1152000 B1500000 B2000000 B2500000 B3000000 B3500000 B4000000 CBAUD CBAUDEX
    TCSANOW TCSADRAIN TCSAFLUSH TCIFLUSH TCOFLUSH TCIOFLUSH TCOOFF TCOON TCIOFF TCION
    IGNBRK BRKINT IGNPAR PARMRK INPCK ISTRIP INLCR IGNCR ICRNL IXON IXANY IXOFF IMAXBEL IUTF8
    OPOST OLCUC ONLCR OCRNL ONOCR ONLRET OFILL OFDEL NLDLY CRDLY TABDLY BSDLY VTDLY FFDLY NL0 NL1 CR0 CR1 CR2 CR3
    TAB0 TAB1 TAB2 TAB3 XTABS BS0 BS1 VT0 VT1 FF0 FF1 CSIZE CS5 CS6 CS7 CS8 CSTOPB CREAD PARENB PARODD HUPCL CLOCAL
    CRTSCTS ISIG ICANON ECHO ECHOE ECHOK ECHONL ECHOCTL ECHOPRT ECHOKE FLUSHO NOFLSH TOSTOP PENDIN IEXTEN
    VINTR VQUIT VERASE VKILL VEOF VTIME VMIN VSWTC VSTART VSTOP VSUSP VEOL VREPRINT VDISCARD VWERASE VLNEXT VEOL2 NCCS
    _POSIX_VDISABLE FIONREAD FIONBIO FIOCLEX FIONCLEX FIOASYNC TCGETS TCSETS TCSETSW TCSETSF TCFLSH TCXONC TCSBRK
    TIOCEXCL TIOCNXCL TIOCSCTTY TIOCNOTTY TIOCGPGRP TIOCSPGRP TIOCOUTQ TIOCINQ TIOCSTI TIOCGWINSZ TIOCSWINSZ TIOCCONS
    TIOCPKT TIOCMGET TIOCMSET TIOCMBIS TIOCMBIC TIOCM_DTR TIOCM_RTS TIOCM_CTS TIOCM_CAR TIOCM_CD TIOCM_RI TIOCM_DSR
    CDSUSP = 25 CEOF = 4 CEOL = 0 CEOT = 4 CERASE = 127 CFLUSH = 15 CIBAUD = 0x100f0000 CINTR = 3 CKILL = 21 CLNEXT = 22
    CQUIT = 28 CRPRNT = 18 CSTART = 17 CSTOP = 19 CSUSP = 26 CWERASE = 23 EXTA = 14 EXTB = 15 EXTPROC = 0x10000
    IOCSIZE_MASK = 0x3fff0000 IOCSIZE_SHIFT = 16 IUCLC NCC = 8 N_MOUSE = 2 N_PPP = 3 N_SLIP = 1 N_STRIP = 4 N_TTY = 0
    TCGETA TCSBRKP TCSETA TCSETAF TCSETAW TIOCGETD TIOCGICOUNT TIOCGLCKTRMIOS TIOCGSERIAL TIOCGSOFTCAR TIOCLINUX
    TIOCMIWAIT TIOCM_LE TIOCM_RNG TIOCM_SR TIOCM_ST TIOCPKT_DATA = 0 TIOCPKT_DOSTOP = 32 TIOCPKT_FLUSHREAD = 1
    TIOCPKT_FLUSHWRITE = 2 TIOCPKT_NOSTOP = 16 TIOCPKT_START = 8 TIOCPKT_STOP = 4 TIOCSERCONFIG TIOCSERGETLSR
    TIOCSERGETMULTI TIOCSERGSTRUCT TIOCSERGWILD TIOCSERSETMULTI TIOCSERSWILD TIOCSER_TEMT = 1 TIOCSETD TIOCSLCKTRMIOS
    TIOCSSERIAL TIOCSSOFTCAR VSWTCH = 7 XCASE
);

pub static MODULE: ModuleDef = ModuleDef {
    name: "termios",
    doc: "The settings of terminals.",
    tables: &[&functions::TABLE],
    initialize: |vm, module| {
        add_constants(module, CONSTANTS);
        module.add("error", ERROR.class(vm)?);
        Ok(())
    },
    ..ModuleDef::EMPTY
};

/// Makes a call that may block, and raises this module's error.
fn control(vm: &Vm, call: impl FnMut() -> sys::Status + Send) -> PyResult<()> {
    vm.blocking_call(call)?.or_else(|error| {
        let code = error.raw_os_error().unwrap_or_default();
        Err(vm.error_with(ERROR.class(vm)?, &tuple![code, sys::strerror(code)]))
    })
}

#[methods]
mod functions {
    /// Return [iflag, oflag, cflag, lflag, ispeed, ospeed, cc], where cc lists the special characters.
    #[function("(fd, /)")]
    fn tcgetattr(vm: &Vm, fd: Descriptor) -> PyResult<Vec<Value>> {
        let mut mode = libc::termios::zeroed();
        control(vm, || sys::tcgetattr(fd.0, &mut mode))?;
        let is_count = |index| mode.c_lflag & libc::ICANON == 0 && matches!(index, libc::VMIN | libc::VTIME);
        let special = mode
            .c_cc
            .iter()
            .enumerate()
            .map(|(index, &byte)| if is_count(index) { byte.into_value() } else { [byte][..].into_value() });
        let numbers =
            [mode.c_iflag, mode.c_oflag, mode.c_cflag, mode.c_lflag, sys::cfgetispeed(&mode), sys::cfgetospeed(&mode)];
        Ok(numbers.into_iter().map(IntoValue::into_value).chain([special.collect::<Vec<_>>().into_value()]).collect())
    }

    /// Apply settings in the form that `tcgetattr` returns, at the moment that `when` names.
    #[function("(fd, when, attributes, /)")]
    fn tcsetattr(vm: &Vm, fd: Descriptor, when: i32, attributes: &Value) -> PyResult<()> {
        let Some(attributes) = attributes.downcast::<List>().filter(|list| list.len() == 7).map(List::to_vec) else {
            return raise!(vm, TypeError, "tcsetattr, arg 3: must be 7 element list");
        };
        let (mut mode, number) = (libc::termios::zeroed(), |index: usize| {
            convert::<i64>(vm, &attributes[index]).map(|number| number as u32)
        });
        control(vm, || sys::tcgetattr(fd.0, &mut mode))?;
        (mode.c_iflag, mode.c_oflag, mode.c_cflag, mode.c_lflag) = (number(0)?, number(1)?, number(2)?, number(3)?);
        let Some(special) = attributes[6].downcast::<List>().filter(|list| list.len() == libc::NCCS).map(List::to_vec)
        else {
            return raise!(vm, TypeError, "tcsetattr: attributes[6] must be {} element list", libc::NCCS);
        };
        for (place, given) in mode.c_cc.iter_mut().zip(special) {
            *place = match given.downcast::<Bytes>().map(Bytes::as_slice) {
                Some(&[byte]) => byte,
                _ if given.is_a::<Int>() => convert::<i64>(vm, &given)? as u8,
                _ => return raise!(vm, TypeError, "tcsetattr: elements of attributes must be characters or integers"),
            };
        }
        let speeds = (number(4)?, number(5)?);
        control(vm, || sys::cfsetispeed(&mut mode, speeds.0))?;
        control(vm, || sys::cfsetospeed(&mut mode, speeds.1))?;
        control(vm, || sys::tcsetattr(fd.0, when, &mode))
    }

    /// Send a break.
    #[function("(fd, duration, /)")]
    fn tcsendbreak(vm: &Vm, fd: Descriptor, duration: i32) -> PyResult<()> {
        control(vm, || sys::tcsendbreak(fd.0, duration))
    }

    /// Wait until all output has been sent.
    #[function("(fd, /)")]
    fn tcdrain(vm: &Vm, fd: Descriptor) -> PyResult<()> {
        control(vm, || sys::tcdrain(fd.0))
    }

    /// Discard queued input, output or both.
    #[function("(fd, queue, /)")]
    fn tcflush(vm: &Vm, fd: Descriptor, queue: i32) -> PyResult<()> {
        control(vm, || sys::tcflush(fd.0, queue))
    }

    /// Suspend or resume input or output.
    #[function("(fd, action, /)")]
    fn tcflow(vm: &Vm, fd: Descriptor, action: i32) -> PyResult<()> {
        control(vm, || sys::tcflow(fd.0, action))
    }

    /// Return the numbers of rows and of columns.
    #[function("(fd, /)")]
    fn tcgetwinsize(vm: &Vm, fd: Descriptor) -> PyResult<(u16, u16)> {
        let mut size = libc::winsize::zeroed();
        control(vm, || sys::window_size(fd.0, &mut size))?;
        Ok((size.ws_row, size.ws_col))
    }

    /// Set the numbers of rows and of columns.
    #[function("(fd, winsize, /)")]
    fn tcsetwinsize(vm: &Vm, fd: Descriptor, wanted: &Value) -> PyResult<()> {
        let [rows, columns] = convert_all::<u16>(vm, wanted)?[..] else {
            return raise!(vm, TypeError, "tcsetwinsize, arg 2: must be a two-item sequence");
        };
        let mut size = libc::winsize::zeroed();
        control(vm, || sys::window_size(fd.0, &mut size))?;
        (size.ws_row, size.ws_col) = (rows, columns);
        control(vm, || sys::set_window_size(fd.0, &size))
    }
}
