//! `_stat`.

use scoria_object::prelude::*;

use crate::constants::add_constants;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_stat",
    doc: "Reading the mode of a file.",
    tables: &[&functions::TABLE],
    initialize: |_, module| {
        let constants = constants!(
            S_IFDIR S_IFCHR S_IFBLK S_IFREG S_IFIFO S_IFLNK S_IFSOCK S_IFDOOR = 0 S_IFPORT = 0 S_IFWHT = 0
            S_ISUID S_ISGID S_ISVTX S_ENFMT = 0o2000 S_IREAD S_IWRITE S_IEXEC S_IRWXU S_IRUSR S_IWUSR S_IXUSR
            S_IRWXG S_IRGRP S_IWGRP S_IXGRP S_IRWXO S_IROTH S_IWOTH S_IXOTH
            ST_MODE = 0 ST_INO = 1 ST_DEV = 2 ST_NLINK = 3 ST_UID = 4 ST_GID = 5 ST_SIZE = 6 ST_ATIME = 7 ST_MTIME = 8
            ST_CTIME = 9 UF_SETTABLE = 0xffff UF_NODUMP = 1 UF_IMMUTABLE = 2 UF_APPEND = 4 UF_OPAQUE = 8
            UF_NOUNLINK = 0x10 UF_COMPRESSED = 0x20 UF_TRACKED = 0x40 UF_DATAVAULT = 0x80 UF_HIDDEN = 0x8000
            SF_SETTABLE = 0xffff_0000_u32 SF_ARCHIVED = 0x1_0000 SF_IMMUTABLE = 0x2_0000 SF_APPEND = 0x4_0000
            SF_NOUNLINK = 0x10_0000 SF_SNAPSHOT = 0x20_0000 SF_FIRMLINK = 0x80_0000 SF_DATALESS = 0x4000_0000
        );
        add_constants(module, constants);
        Ok(())
    },
    ..ModuleDef::EMPTY
};

macro_rules! functions {
    ($($name:ident $kind:expr, $letter:literal;)*) => {
        #[methods]
        #[allow(non_snake_case)]
        mod functions {
            $(
                /// Return whether the mode is that of this kind of file.
                #[function("(mode, /)")]
                fn $name(mode: u32) -> bool {
                    Some(mode & libc::S_IFMT) == $kind
                }
            )*

            /// Return the part of the mode that `os.chmod` can set.
            #[function("(mode, /)")]
            fn S_IMODE(mode: u32) -> u32 {
                mode & 0o7777
            }

            /// Return the part of the mode that gives the kind of file.
            #[function("(mode, /)")]
            fn S_IFMT(mode: u32) -> u32 {
                mode & libc::S_IFMT
            }

            /// Return the mode as `ls -l` shows it.
            #[function("(mode, /)")]
            fn filemode(mode: u32) -> String {
                let kind = [$(($name(mode), $letter)),*].into_iter().find(|kind| kind.0).map_or('?', |kind| kind.1);
                let classes = [(6, 0o4000, *b"Ss"), (3, 0o2000, *b"Ss"), (0, 0o1000, *b"Tt")].map(|(shift, special, marks)| {
                    let bit = |index: u32| (mode >> (shift + index) & 1) as usize;
                    [b"-r"[bit(2)], b"-w"[bit(1)], if mode & special == 0 { *b"-x" } else { marks }[bit(0)]]
                });
                [kind].into_iter().chain(classes.into_iter().flatten().map(char::from)).collect()
            }
        }
    };
}

functions! {
    S_ISDIR Some(libc::S_IFDIR), 'd';
    S_ISCHR Some(libc::S_IFCHR), 'c';
    S_ISBLK Some(libc::S_IFBLK), 'b';
    S_ISREG Some(libc::S_IFREG), '-';
    S_ISFIFO Some(libc::S_IFIFO), 'p';
    S_ISLNK Some(libc::S_IFLNK), 'l';
    S_ISSOCK Some(libc::S_IFSOCK), 's';
    S_ISDOOR None, 'D';
    S_ISPORT None, 'P';
    S_ISWHT None, 'w';
}
