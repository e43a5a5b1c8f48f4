//! RISC-V.

use planish_ir::Triple;

use crate::Target;
use crate::addressing::{Field, Offsets};
use crate::features::{Baseline, Description, FeatureTable, Features, Passed, Role};

pub(crate) static TARGET: Target = Target {
    offsets: Offsets::Field(Field::Signed(12)),
    features: Some(&FEATURES),
    ..Target::PLAIN
};

fn baseline<'a>(triple: &Triple, named: Option<&'a str>) -> Option<Baseline<'a>> {
    let default = if triple.arch_name().starts_with("riscv64") {
        "generic-rv64"
    } else {
        "generic-rv32"
    };
    Some(Baseline::with_generic_as(default, named))
}

static FEATURES: FeatureTable = FeatureTable::new(&Description {
    features: &[
        Features { role: Role::Mode, names: "32bit 64bit e zfinx ztso" },
        Features { role: Role::Registers(Passed::Floats), names: "d f q" },
        Features { role: Role::Registers(Passed::Vectors), names: "zve32x" },
        Features {
            role: Role::Instructions,
            names: "
                a b c experimental experimental-p experimental-rvm23u32 experimental-smpmpmt
                experimental-svukte experimental-xrivosvisni experimental-xrivosvizip experimental-xsfmclic
                experimental-xsfsclic experimental-zibi experimental-zicfilp experimental-zicfiss
                experimental-zvbc32e experimental-zvfbfa experimental-zvfofp8min experimental-zvkgs
                experimental-zvqdotq forced-atomics h i m no-trailing-seq-cst-fence permissive-zalrsc
                rva20s64 rva20u64 rva22s64 rva22u64 rva23s64 rva23u64 rvb23s64 rvb23u64 rvi20u32 rvi20u64
                sdext sdtrig sha shcounterenw shgatpa shlcofideleg shtvala shvsatpa shvstvala shvstvecd
                smaia smcdeleg smcntrpmf smcsrind smctr smdbltrp smepmp smmpm smnpm smrnmi smstateen ssaia
                ssccfg ssccptr sscofpmf sscounterenw sscsrind ssctr ssdbltrp ssnpm sspm ssqosid ssstateen
                ssstrict sstc sstvala sstvecd ssu64xl supm svade svadu svbare svinval svnapot svpbmt svvptc
                unaligned-scalar-mem unaligned-vector-mem v xandesbfhcvt xandesperf xandesvbfhcvt xandesvdot
                xandesvpackfph xandesvsinth xandesvsintload xcvalu xcvbi xcvbitmanip xcvelw xcvmac xcvmem
                xcvsimd xmipscbop xmipscmov xmipsexectl xmipslsp xqccmp xqci xqcia xqciac xqcibi xqcibm
                xqcicli xqcicm xqcics xqcicsr xqciint xqciio xqcilb xqcili xqcilia xqcilo xqcilsm xqcisim
                xqcisls xqcisync xsfcease xsfmm16t xsfmm32a8f xsfmm32a8i xsfmm32a16f xsfmm32a32f xsfmm32t
                xsfmm64a64f xsfmm64t xsfmm128t xsfmmbase xsfvcp xsfvfbfexp16e xsfvfexp16e xsfvfexp32e
                xsfvfexpa xsfvfexpa64e xsfvfnrclipxfqf xsfvfwmaccqqq xsfvqmaccdod xsfvqmaccqoq
                xsifivecdiscarddlone xsifivecflushdlone xsmtvdot xtheadba xtheadbb xtheadbs xtheadcmo
                xtheadcondmov xtheadfmemidx xtheadmac xtheadmemidx xtheadmempair xtheadsync xtheadvdot
                xventanacondops xwchc za64rs za128rs zaamo zabha zacas zalasr zalrsc zama16b zawrs zba zbb
                zbc zbkb zbkc zbkx zbs zca zcb zcd zce zcf zclsd zcmop zcmp zcmt zdinx zfa zfbfmin zfh
                zfhmin zhinx zhinxmin zic64b zicbom zicbop zicboz ziccamoa ziccamoc ziccif zicclsm ziccrse
                zicntr zicond zicsr zifencei zihintntl zihintpause zihpm zilsd zilsd-4byte-align zimop zk
                zkn zknd zkne zknh zkr zks zksed zksh zkt zmmul zvbb zvbc zve32f zve64d zve64f zve64x
                zvfbfmin zvfbfwma zvfh zvfhmin zvkb zvkg zvkn zvknc zvkned zvkng zvknha zvknhb zvks zvksc
                zvksed zvksg zvksh zvkt zvl32b zvl64b zvl128b zvl256b zvl512b zvl1024b zvl2048b zvl4096b
                zvl8192b zvl16384b zvl32768b zvl65536b",
        },
        Features {
            role: Role::Restriction,
            names: "
                exact-asm reserve-x1 reserve-x2 reserve-x3 reserve-x4 reserve-x5 reserve-x6 reserve-x7
                reserve-x8 reserve-x9 reserve-x10 reserve-x11 reserve-x12 reserve-x13 reserve-x14
                reserve-x15 reserve-x16 reserve-x17 reserve-x18 reserve-x19 reserve-x20 reserve-x21
                reserve-x22 reserve-x23 reserve-x24 reserve-x25 reserve-x26 reserve-x27 reserve-x28
                reserve-x29 reserve-x30 reserve-x31 tagged-globals",
        },
        Features {
            role: Role::Tuning,
            names: "
                add-load-fusion addi-load-fusion andes45 auipc-addi-fusion auipc-load-fusion bfext-fusion
                conditional-cmv-fusion disable-latency-sched-heuristic disable-misched-load-clustering
                disable-misched-store-clustering disable-postmisched-load-clustering
                disable-postmisched-store-clustering dlen-factor-2 enable-vsetvli-sched-heuristic
                ld-add-fusion log-vrgather lui-addi-fusion lui-load-fusion mips-p8700 no-default-unroll
                no-sink-splat-operands optimized-nf2-segment-load-store optimized-nf3-segment-load-store
                optimized-nf4-segment-load-store optimized-nf5-segment-load-store
                optimized-nf6-segment-load-store optimized-nf7-segment-load-store
                optimized-nf8-segment-load-store optimized-zero-stride-load predictable-select-expensive
                prefer-vsetvli-over-read-vlenb prefer-w-inst relax save-restore shifted-zextw-fusion
                short-forward-branch-ialu short-forward-branch-iload short-forward-branch-iminmax
                short-forward-branch-imul shxadd-load-fusion sifive7 single-element-vec-fp64
                use-postra-scheduler ventana-veyron vl-dependent-latency vxrm-pipeline-flush zexth-fusion
                zextw-fusion",
        },
    ],
    implications: "
        a: zaamo zalrsc;  b: zba zbb zbs;  c: zca;  d: f;
        experimental-rvm23u32: 32bit b i m zce zcmop zicbop zicond zihintntl zihintpause zimop;
        experimental-zicfilp: zicsr;  experimental-zicfiss: zicsr zimop;  experimental-zvbc32e: zve32x;
        experimental-zvfbfa: zfbfmin zve32f;  experimental-zvfofp8min: zve32f;  experimental-zvkgs: zvkg;
        experimental-zvqdotq: zve32x;  f: zicsr;  m: zmmul;  q: d;
        rva20s64: 64bit a c d i m ssccptr sstvala sstvecd svade svbare za128rs ziccamoa ziccif zicclsm
            ziccrse zicntr zifencei;
        rva20u64: 64bit a c d i m za128rs ziccamoa ziccif zicclsm ziccrse zicntr;
        rva22s64: 64bit a b c d i m ssccptr sscounterenw sstvala sstvecd svade svbare svinval svpbmt za64rs
            zfhmin zic64b zicbom zicbop zicboz ziccamoa ziccif zicclsm ziccrse zicntr zifencei zihintpause
            zihpm zkt;
        rva22u64: 64bit a b c d i m za64rs zfhmin zic64b zicbom zicbop zicboz ziccamoa ziccif zicclsm
            ziccrse zicntr zihintpause zihpm zkt;
        rva23s64: 64bit a b c i m sha ssccptr sscofpmf sscounterenw ssnpm sstc sstvala sstvecd ssu64xl supm
            svade svbare svinval svnapot svpbmt v za64rs zawrs zcb zcmop zfa zfhmin zic64b zicbom zicbop
            zicboz ziccamoa ziccif zicclsm ziccrse zicntr zicond zifencei zihintntl zihintpause zihpm zimop
            zkt zvbb zvfhmin zvkt;
        rva23u64: 64bit a b c i m supm v za64rs zawrs zcb zcmop zfa zfhmin zic64b zicbom zicbop zicboz
            ziccamoa ziccif zicclsm ziccrse zicntr zicond zihintntl zihintpause zihpm zimop zkt zvbb zvfhmin
            zvkt;
        rvb23s64: 64bit a b c d i m ssccptr sscofpmf sscounterenw sstc sstvala sstvecd ssu64xl svade svbare
            svinval svnapot svpbmt za64rs zawrs zcb zcmop zfa zic64b zicbom zicbop zicboz ziccamoa ziccif
            zicclsm ziccrse zicntr zicond zifencei zihintntl zihintpause zihpm zimop zkt;
        rvb23u64: 64bit a b c d i m za64rs zawrs zcb zcmop zfa zic64b zicbom zicbop zicboz ziccamoa ziccif
            zicclsm ziccrse zicntr zicond zihintntl zihintpause zihpm zimop zkt;
        rvi20u32: 32bit i;  rvi20u64: 64bit i;
        sha: h shcounterenw shgatpa shtvala shvsatpa shvstvala shvstvecd ssstateen;  smctr: sscsrind;
        smdbltrp: zicsr;  ssctr: sscsrind;  ssdbltrp: zicsr;  v: zve64d zvl128b;  xandesbfhcvt: f;
        xandesvbfhcvt: zve32f;  xandesvdot: zve32x;  xandesvpackfph: f;  xandesvsinth: zve32x;
        xandesvsintload: zve32x;  xqccmp: zca;
        xqci: xqcia xqciac xqcibi xqcibm xqcicli xqcicm xqcics xqcicsr xqciint xqciio xqcilb xqcili xqcilia
            xqcilo xqcilsm xqcisim xqcisls xqcisync;
        xqciac: zca;  xqcibi: zca;  xqcibm: zca;  xqcicm: zca;  xqciint: zca;  xqcilb: zca;  xqcili: zca;
        xqcilia: zca;  xqcilo: zca;  xqcisim: zca;  xqcisync: zca;  xsfmm16t: xsfmmbase zvl64b;
        xsfmm32a8f: xsfmmbase zve32f;  xsfmm32a8i: xsfmmbase;  xsfmm32a16f: xsfmmbase zve32f;
        xsfmm32a32f: xsfmmbase zve32f;  xsfmm32t: xsfmmbase zvl128b;  xsfmm64a64f: xsfmmbase zve64d;
        xsfmm64t: xsfmmbase zvl256b;  xsfmm128t: xsfmmbase zvl512b;  xsfmmbase: zve32x;  xsfvcp: zve32x;
        xsfvfexp16e: zvfh;  xsfvfexp32e: zve32f;  xsfvfexpa: zve32f;  xsfvfexpa64e: xsfvfexpa zve64d;
        xsfvfnrclipxfqf: zve32f;  xsfvfwmaccqqq: zvfbfmin zvl128b;  xsfvqmaccdod: zve32x zvl128b;
        xsfvqmaccqoq: zve32x zvl256b;  xsmtvdot: zve32f;  xtheadvdot: v;  xwchc: zca;  zabha: zaamo;
        zacas: zaamo;  zcb: zca;  zcd: d zca;  zce: zcb zcmp zcmt;  zcf: f zca;  zclsd: zca zilsd;
        zcmop: zca;  zcmp: zca;  zcmt: zca zicsr;  zdinx: zfinx;  zfa: f;  zfbfmin: f;  zfh: zfhmin;
        zfhmin: f;  zfinx: zicsr;  zhinx: zhinxmin;  zhinxmin: zfinx;  zicntr: zicsr;  zihpm: zicsr;
        zk: zkn zkr zkt;  zkn: zbkb zbkc zbkx zknd zkne zknh;  zks: zbkb zbkc zbkx zksed zksh;  zvbb: zvkb;
        zvbc: zve64x;  zve32f: f zve32x;  zve32x: zicsr zvl32b;  zve64d: d zve64f;  zve64f: zve32f zve64x;
        zve64x: zve32x zvl64b;  zvfbfmin: zve32f;  zvfbfwma: zfbfmin zvfbfmin;  zvfh: zfhmin zvfhmin;
        zvfhmin: zve32f;  zvkb: zve32x;  zvkg: zve32x;  zvkn: zvkb zvkned zvknhb zvkt;  zvknc: zvbc zvkn;
        zvkned: zve32x;  zvkng: zvkg zvkn;  zvknha: zve32x;  zvknhb: zve64x;  zvks: zvkb zvksed zvksh zvkt;
        zvksc: zvbc zvks;  zvksed: zve32x;  zvksg: zvkg zvks;  zvksh: zve32x;  zvl64b: zvl32b;
        zvl128b: zvl64b;  zvl256b: zvl128b;  zvl512b: zvl256b;  zvl1024b: zvl512b;  zvl2048b: zvl1024b;
        zvl4096b: zvl2048b;  zvl8192b: zvl4096b;  zvl16384b: zvl8192b;  zvl32768b: zvl16384b;
        zvl65536b: zvl32768b;",
    processors: "
        andes-45-series generic generic-ooo rocket sifive-7-series:;
        generic-rv32: +32bit +i;
        generic-rv64: +64bit +i;
        rocket-rv32: +32bit +i +zicsr +zifencei;
        rocket-rv64: +64bit +i +zicsr +zifencei;
        syntacore-scr1-base: rocket-rv32 +c;
        sifive-e20 syntacore-scr1-max syntacore-scr3-rv32: rocket-rv32 +c +m;
        syntacore-scr4-rv32: sifive-e20 +d;
        sifive-e21 sifive-e31: sifive-e20 +a;
        sifive-s21 sifive-s51 syntacore-scr3-rv64: rocket-rv64 +a +c +m;
        sifive-e24 sifive-e34 sifive-e76: sifive-e21 +f;
        sifive-s54 sifive-u54 sifive-u74 syntacore-scr4-rv64 syntacore-scr5-rv64: sifive-s21 +d;
        syntacore-scr5-rv32: sifive-e24 +d;
        andes-a25 andes-a45 andes-n45: sifive-e24 +d +xandesperf;
        andes-ax25 andes-ax45 andes-nx45: sifive-s54 +xandesperf;
        sifive-s76: sifive-s54 +zihintpause;
        sifive-p550: sifive-s54 +zba +zbb;
        rp2350-hazard3: sifive-e21 +zba +zbb +zbkb +zbs +zcb +zcmp;
        mips-p8700: sifive-p550 +xmipscbop +xmipscmov +xmipsexectl +xmipslsp;
        andes-ax45mpv: andes-ax25 +v;
        veyron-v1: sifive-s76 +xventanacondops +zba +zbb +zbc +zbs +zicbom +zicbop +zicboz +zicntr +zihpm;
        xiangshan-nanhu: sifive-p550 +svinval +zbc +zbs +zicbom +zicboz +zkn +zksed +zksh;
        sifive-x280: sifive-p550 +v +zfh +zvfh +zvl512b;
        sifive-p450: sifive-s76 +b +unaligned-scalar-mem +unaligned-vector-mem +za64rs +zfhmin +zic64b
            +zicbom +zicbop +zicboz +ziccamoa +ziccif +zicclsm +ziccrse +zihintntl +zihpm +zkt;
        syntacore-scr7: sifive-p550 +v +zbc +zbs +zkn;
        sifive-p670: sifive-p450 +v +zvbb +zvknc +zvkng +zvksc +zvksg;
        sifive-p470: sifive-p670 +xsifivecdiscarddlone +xsifivecflushdlone;
        spacemit-x60: sifive-s76 +b +ssccptr +sscofpmf +sscounterenw +sstc +sstvala +sstvecd +svade +svbare
            +svinval +svnapot +svpbmt +unaligned-scalar-mem +v +xsmtvdot +za64rs +zbc +zbkc +zfh +zic64b
            +zicbom +zicbop +zicboz +ziccamoa +ziccif +zicclsm +ziccrse +zicntr +zicond +zihpm +zkt +zvfh
            +zvkt +zvl256b;
        sifive-x390: sifive-x280 +b +experimental-zicfilp +experimental-zicfiss +xsifivecdiscarddlone
            +xsifivecflushdlone +za64rs +zawrs +zcb +zcmop +zfa +zic64b +zicbom +zicbop +zicboz +ziccamoa
            +ziccif +ziccrse +zicntr +zicond +zihintntl +zihintpause +zihpm +zkr +zkt +zvbb +zvfbfwma +zvkt
            +zvl1024b;
        sifive-p870: sifive-p670 +supm +zama16b +zawrs +zcb +zcmop +zfa +zfh +zicntr +zicond +zimop +zkr
            +zvfbfwma +zvfh;
        tt-ascalon-d8: sifive-p450 +sha +smaia +ssaia +ssccptr +sscofpmf +sscounterenw +ssnpm +ssstrict
            +sstc +sstvala +sstvecd +ssu64xl +supm +svade +svbare +svinval +svnapot +svpbmt +v +zawrs +zcb
            +zcmop +zfa +zfh +zicntr +zicond +zimop +zvbb +zvbc +zvfbfwma +zvfh +zvkng +zvl256b;
        xiangshan-kunminghu: xiangshan-nanhu +b +sha +smaia +smcsrind +smdbltrp +smmpm +smnpm +smrnmi
            +smstateen +ssaia +ssccptr +sscofpmf +sscounterenw +sscsrind +ssdbltrp +ssnpm +sspm +ssstrict
            +sstc +sstvala +sstvecd +ssu64xl +supm +svade +svbare +svnapot +svpbmt +v +za64rs +zacas +zawrs
            +zcb +zcmop +zfa +zfh +zic64b +zicbop +ziccamoa +ziccif +zicclsm +ziccrse +zicntr +zicond
            +zihintntl +zihintpause +zihpm +zimop +zks +zkt +zvbb +zvfh +zvkt;",
    exclusive: "",
    baseline,
});
