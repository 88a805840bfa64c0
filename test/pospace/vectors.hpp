// Known answers for the Autonomys proof-of-space format. Digests are SHA-256.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace vectors {

struct Encoding {
  std::string_view name;
  std::string_view seed;
  std::uint32_t record_id;
  std::string_view encoded_digest;
  std::string_view used_digest;
  unsigned proof_count;  ///< S-buckets with a proof, used or not.
};

struct Proof {
  std::uint32_t challenge;
  std::string_view bytes;  ///< Empty if there is none.
};

struct Table {
  std::size_t size;
  std::string_view y_digest;  ///< Of the sorted y values, four little-endian bytes each.
};

/// An encoding with its intermediate values.
struct Case {
  Encoding encoding;
  std::string_view record_digest;
  std::string_view extended_digest;
  std::array<Table, 7> tables;
  std::array<Proof, 3> first_proofs;
};

inline constexpr std::array<Case, 4> cases{{
    {{"counting seed", "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f", 1,
      "2d72eaa8fe0fcec513df121d232d2fea4e2cdb938c7d13ef942c2d2516652ee1",
      "0b81961f0e7db65bc9e1e70ae620819d7456b6f63732912b054cae096f21c9c9", 40419},
     "77c6a0d9f0db8dd045a8da687bbe841e526282bf915fac708e9a05bbc1c59211",
     "9dd987ebbac805c72c3e8a81c575d2e8d73583e02033627d7697dd2656a1c53c",
     {{{1048576, "8487cbcf8c835325b2499f6665feeb67c95c1162963a23a588822a87312634dd"},
       {1047833, "c607a4e3a05c5168d2ad2e079d5de8ab0c5432584d10af016df8719d1f159de7"},
       {1045112, "6bca9a973e2c292c075c8dd53680ab7d7ecaa966ada7249634fa819a1a53a423"},
       {1042767, "b9215d89de2aa634c094538c11ce0055b17a52e95c764776ec0c5f6140c7819e"},
       {1037714, "497137d11a0b22b68b2e6c00b53445c5de34f8a27dc82f978e72cf1e299056d9"},
       {1028156, "59931d1eef48f2d92add6151aa53fccd537c08fa9000bb7fec47e7cd2bd37df7"},
       {1008069, "ec1fb60e5afe41ed3cbbc6830688f7d2bbd0ad7c71e6d3f9e9ec659bf1d9f92e"}}},
     {{{0,
        "6e2738ae2095f3503b9e06e180bba98f097bb9937c7ee0d66e11be88394957311449480136954a58"
        "4acd0f4f1068dfe727c91b09669e20cb32612406f8e42caa6a0fbfab695e9f9570b31fc856c0ccd6"
        "e61079759d9576ef2d0991d90d4fff0e5673b69562755b05c5b26f9136c206bd8c2202f57fb0214c"
        "59f7c6fd2e5e0da8848a3156a672e3a6086f005af833fd28a814607ee1a21a2cd81204b54afff528"},
       {1,
        "11e1ae401f07d2b4ea08c3f2acbb7feb8ebb56fa838d8aa8b2edd04189e452ef9bce87449eb1e5a6"
        "b596b82932b9bbae6022a9c8007131150aa4f07aad50b1be2190d7435887c66c421d98d2b9452113"
        "7242292d892a466cde411d6101bb1a6007e38c2566936e49454964adc3b658fcced4fa8387a11dcf"
        "292bf86c92a1065dcf0f1cb130202d52be51fcc16d2e9fe15cdf4a06dba770d6b1f8a2e1524a9bc9"},
       {3,
        "b379b024fdc98a964bb71a4f55e08d5d45b8731aef10f6c97014240a93939f5c3cf6601ed1a3ecdf"
        "a3d40c23a23aab696d45a9816d6eaa0faa468d1bdee3d774fe7633b8357bd09df52efc88dbdf2872"
        "530cdb3c4ddf6b327217dfbc684e096fa0830f17cd04cfc47b763c2917eac47856aa6b2889146d69"
        "26f428787875bc5b234266c20bb8ca475c36bd59e2612131df53e78773ce25f0c3027b878ea2752d"}}}},
    {{"zero seed", "0000000000000000000000000000000000000000000000000000000000000000", 2,
      "a09bb61193d618bed72313eece90d5ccc1087701ef15376c7e2665d65fd22b01",
      "d1b247346cafc082362fbb6cb95292016ea9b289e2b674cd1f3d1a19d199e060", 40908},
     "c9f964db8c6aa760dd475bcbad20bdfeb79fb024feb8606e2aa5857987f242fb",
     "7155696953b107637d7b59b8898fff3b3e8f1829ce2ea4b4669d0a53e14e3b18",
     {{{1048576, "34416c1d9708f5c5e8b87a41e35dbcf83d55ce3bbdcf54cf00505aaeceadd1da"},
       {1047405, "860da0d3e1a1a9ed24793a2f13bf80e92113c0d122d430440bd007f6a0349a29"},
       {1046052, "58ee4021221c6333cf37a2baf69692c0ed9c34d2a18fd3cbd0a7e8635021b937"},
       {1045137, "78eebfacf914f094f27329cb2595447c4f1405f6081188827889a7be329b1059"},
       {1041374, "e2c9cd32cb54ef92de0a6e76cf1775805798d030b946398f533561dca3aff851"},
       {1034951, "d8c6235bf2fe42d17022f0971a8ca16e24a2e972a95b503bea89eb69d866f652"},
       {1020537, "3cd06a65908205cbd4ab93ccf051f477e107458a9a53814182d0f05190eb2adf"}}},
     {{{0,
        "4198eec4fc903acf5cc4b66069ded1d4b9e822e140dd00dfac7a8b7d845fe8a8abe07558b0c7d28f"
        "4ccf6b612a5588181899a9c017186c276ab176fdca91fb156879de579ea144e8f94f5e99413fe200"
        "2ff3e2b97f18dacea995e5ad411fc14374ad7f5e79996dd33e2083f66cc1fd8ca12b52a58f759409"
        "6168db0f6c44aedf0b814bafa34781d7209e2f76088ba9af347c4200e563e2cf3b675cdbec1784bb"},
       {1,
        "54bf5188cfae0b6f72c0b3991d2804b86a0e5acdea86a2ee1d57e3bdac5b51862acac200718528c7"
        "bb93096f5e30a507f817901b63ef45028ffddd772b58f86b252acc94e69ae0899882c4988e993e00"
        "b36acf7b85fb9f37b5ddceff2d102005704fed614ece3b39f183973eb86fb8edc48b6ba6bf9447c1"
        "0099dac6970d3d4b189b7936f47d4888f27cf524980d9f9faab9814096a7d843df12789d1a0f8d42"},
       {3,
        "4e8516a2cbb520403780ab3b4f1e51a81352bfcc85ad3186853c3bdb68d3dd93aa92b0e994ef3aad"
        "32c7bfce988ddfdb5387a7133d066013e6828745476faa34e2f865e67aebfbd40e0302c2e4747b74"
        "d084e1f9e75518d087fa5d1383a6a0ec82183d0e77a81309942f7f3af5bd70874f673f4c8e067826"
        "0705476e73b7d0c16e97c074007e43ebee27e52c2625d14dd98f8cd90670caeeb4e9ed2768af9446"}}}},
    {{"all-ones seed", "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff", 3,
      "515752db0fc72e8d5cd5e81b348c187335d3c9c8b1ccff69abd4a018ca5163dc",
      "30d45fe040c132d41a3944066254dcb5b650ee7ce305c118af9d046a0ebf0164", 41932},
     "6982c538ff6177c235a024915df6781311412b92424ea528f3d426ccc6d0cfd7",
     "1c9cf2a03eb71c05f4a5565abcc8eaecdf85f000adb0454ec94c10dcda21cedc",
     {{{1048576, "a5234280c751b674807e041d7132df052cf49b140e3deb524e4f5ee7bf94cba1"},
       {1049435, "8ccea90bfd0ee32178caea293aab7e3f644499d0d1b39980af0afe76efc50e14"},
       {1050043, "547b90023c45a285976a1dc2d404fc8ac31ff59cb13b499f4eb43239a788d26a"},
       {1051763, "76a27263c3f699931c9c52feadf7f730b8174f973ca4c0ddd33794b3babc82e3"},
       {1056192, "65564045497c9d96ea283e886768719d9930d34e4078a96a347d71121fe9ff48"},
       {1063024, "97195057f28fceececa1f7125ebaa2ead47822591d847dacba8c81f0571ca2fb"},
       {1076562, "cc4802d92b0b233c7e3e03b41526669b11960f48245007a04bf8d718f66b31b9"}}},
     {{{0,
        "4b8403c0e2c36f3536738cc9b31b91fc86d957365911766f9c2b4f3745f456081e47594e0299ed61"
        "bf7e6d7d00a7606374a123dc5ec100fffbea93c325c4a2f57e472816ffed3a44d2d9e92f9ea7e78c"
        "032ed90e020991e8791bb957113b005676f6162f8bb72cc45134b567b0ba1281d3a87d2ea9de7715"
        "c79360abfcc05c17aae22715022a312129591718972fdc2e628129da63f7c6406e4454d770ddc9d5"},
       {1,
        "418623869bbac284d6595a69b955a4cd5091bed79242bf2dfa1d2a14bd592df7df939c8c20cf8cfb"
        "10efd60a4149767dd3a5c8059e73597d68d2ff3e7fb178c2b859c140225e30e94d4231862a4ca0c5"
        "92c46d9a2b7e5e9d77d688ec71ce80919c5803ad39c13410821c4d736663a78aff345d24e43ad59c"
        "9716d91c0b7d617d5e76207d1b968901cc1ce09e80261a44aa1501cae01227bdcb6412beb7be65bc"},
       {2,
        "e089604971acffbfa5649f3cc85366e12010bf0ce65d4f16b0014374987f26ce14b0a6f1cde5f2e6"
        "95363252700903152a642e5dc0484bed918b93c6ae266d600c3566feb540aa4a962976897f6e4f19"
        "01997969b7d9a80a773b726d2455ce691166f6a3b56054fceaf3224705e1edaa4d851b2d893552fd"
        "ea88ec17c4481468af0cc681ebcf8e574e52553fbe7a4e42f68a10643fffd20e8182dbb7042840ba"}}}},
    {{"random seed", "23023404333717545b0a6f0c0dde9710e4d3fe2d5cc6cc0a090a0b818bab0f17", 4,
      "00feba384ef02d3a61916504c306f3a0c08c0b3f705a0a247912368df11bcd30",
      "50f6eec9c9fec3f18f265f01036b86baebd4cc50deab4089068fe4cfc8dfa22c", 40619},
     "7a9f326c5e46995b2307fccaad6c767d4c4b6a5b39dc29475d0f00d56ecc249c",
     "09e769146b19a117273e521efe548096dda4e6e1bd837e551f5275ae5c790d5b",
     {{{1048576, "d937199228e65476912cdbd131172cd60fc05f51484e1c50da7fd989e0a07bfb"},
       {1046669, "8d78ed161ddef9699ad0d5bc5cc9697c2ac35f80d5dcf0e24240d70b6458abfc"},
       {1046116, "02e4c3ed48002546ed510874ebd32609a3c21d953b28d895f0a38c225e63d3df"},
       {1044021, "5e18df1045dafc9225bb910c11d80e1de5f6e6545c248d8cb2ef36ee1f17e620"},
       {1039293, "7fbdb5c73188130064df64565978689521fcaafa16413f7ec23cace0f30963dc"},
       {1031172, "1c4a4554967977ccb7ec43b715f553486c778f401c35299f1f0319e6120aac17"},
       {1013733, "e739c7c3c498e3d54952cc4a7241a392e3b80dca37544cada47fa099b2257b35"}}},
     {{{3,
        "25cecb758c4e520449f0d87321e72bf0a7df01cfff8d36625a606e99047b370acec46ab5bc2b6700"
        "88d6f7cc9adb9cdde9c2da2d570e6e8f61f810de22db56ba0b5f535ad7aff111b1b5cafa38306a40"
        "6c7879c6a892bfb9a38d601d8039ed0294bd8bebecbec81243b48095b991c8359f91e42a513d3a07"
        "5068eeaf8d1fdc024fe040fd2194794bff4dde5641d59ffb4bab029404299f57b6dc1ad1cb3e65aa"},
       {4,
        "3843160046aff26c4067a60a8aa5f284e47d2522067540b35fd2243d633f57e21cfd8119c7f62bf2"
        "c32199840b188845e78226d934a351096802ac685c1e6fac1ca4d56679d010cc4a5ba496baa7d32b"
        "980860787199004c4465c97152e18a3a5aa7e5f487dcb64c2c5df37786d402507d44c7f94c35741d"
        "109bcb9da301ea9b03d0a9bfacdecb02adeb9865bbc06f9b22478913ea31142ef002c4e1bf7dee9a"},
       {5,
        "df1a10342bea75d2ee5099654f0bd4cd05f6021d17db398a9fa89d95f283e550f0b0a7272c195d3a"
        "a4c4a5553827badc1a3e9741f1704ea01c17a9c24e4976a6462b33cda6f81879eedc6c22c7d4fe99"
        "5a4a8493b56fa9e991a0cf935076997133d0140a8056eeac0ad55b6011777a321bf956da04c6c1cb"
        "f51e6f4f48a9cad760eb1edd184002e0a76fe3334910290d168792ca213cbc32213c2ff28a237028"}}}},
}};

/// The two best candidates of an s-bucket share their y and their left parent.
struct Tie {
  Encoding encoding;
  Proof proof;
};

inline constexpr std::array<Tie, 2> ties{{
    {{"first tie", "72493b2795e20df4efdb77b6fef0153104c03c72c793a883c32c178d8e609e24", 4,
      "23a6396ae9bf1f77ff57f93dad78811f0b1e9cbacba7aed58abf668a1d95c21d",
      "066c9d8cb5cb07779c1349d3e24a337f3d302c83b2373e66b6ca42fc07543d52", 42856},
     {22985,
      "714aef4baa23d8303db2270164e73f955bc7f53dd68a8ea0c81fb3819604937df1064f0fa8581c65"
      "5af887fc27135fc345a3a4c528d1cf63745f7ec53ead119210d90907d1d76c435fecc0abdc33925a"
      "2ec41e06803136b5cd55ea08b388bef793461be112d88353a0e7225f122b9ff71d2e5131ecb8525b"
      "271ae81495591d38b87b2086eaa051c197a0ef9d2937c877d9c72ffaafb1bbbd30ab0516dc9da167"}},
    {{"second tie", "3234766b03bcafd1a6dcda7b48350e5deb1547c8909eb3eb9ddbf384fae447ac", 4,
      "cdbff376118ae1849be03da60a780b84dd66b4f55d0549d666a28dd1694723ff",
      "ee0d0806838374346f66da3da67daa9cc288dff7d14eb488efc0ace829dc5b0c", 41574},
     {29848,
      "6294e01d4726a1353e4a5f0e2d0c093899d4b0df4f535d2d4223dccd0c41751c36794421f2afac25"
      "4a37c4f7122e1ba473303150559bcefe1430a994700caf4461f65e53a73e5536219ff7e949ebb975"
      "bbd0e60cf0ed10b00a0f0e5184452413ae7fe6ef8ce864005017566399ca158fb4169e7cd51c8c0d"
      "74805ee86484fc865c9630cdb4bc2c9168532e8d681b703eb2d9e58fd3858aef84d1c3cd5a1260d3"}},
}};

/// A tie whose right parents are in one order by y and in the other by step. Its s-bucket is too late to be used.
inline constexpr std::string_view late_tie_seed = "e84785971c949532c62490d01112768207c9ff4b39214d3d937327d4a549180a";
inline constexpr Proof late_tie{54777,
                                "c293cfa7f976aefc24ffc3293e412bf2fc0c8b775ee258e14ec537fdfc56d1b1321e1ff9b5999235"
                                "8bf32f9cd99f07331ce7c0af8502068e5c8dea4b8c359c58bf5fd297befa5ce80b95bdc8b9cd2a23"
                                "b30ecddab207065ae76a506016b8f1e70629c05dee58ebeb09c0c5943d7e723c865541d3e1a7d2b4"
                                "5dff5d9677cc1d75ee473b8abac08eb464e825af233e4a365c28bbf9235a9a49db5f2185250f5038"};

/// The seeds with the most extreme sizes out of 17261.
inline constexpr Encoding large_tables{"1178981 entries in a table",
                                       "0257466a2be21e0c4718fa5cb1031938f32ee0b29ead33365488a5cde2a66f41",
                                       5,
                                       "b906722bc741ad6ff093fa60546b143456df457f7b9875c676bd7eafa4f4c416",
                                       "0636e710d4624c67155ca8bf77e71c4494e6cdc3723cf799a1e10fe6a5fce503",
                                       44285};
inline constexpr Encoding large_group{"337 entries in a group",
                                      "ad28d563b04820947ec1bd29faa46927b761b289ff6ae9efefec77ddde8b4ffb",
                                      5,
                                      "7deb389cff46f27a9c5838720c7e73bb93c271df14fc3cba646986d17c5e3e12",
                                      "7265d0f820295d725696ccca176b604c0bad784f43a84cf18a25f0cc1443b948",
                                      44035};
inline constexpr Encoding many_matches{"434 matches in a pair of groups",
                                       "f8b42d46ae32e3496e261c80e58ca67f392ac4008e8b6923988b7f6115abe629",
                                       5,
                                       "3a3435e8e3857393b9ba41146ec1e5a64c4ae5de6734acaa4594885202aacc2c",
                                       "212162e42a36888a2c2a7d5ea5fa228985e59f54c190413ddbf4fa137bad9435",
                                       44233};
inline constexpr Encoding few_proofs{"870487 entries in a table",
                                     "d17fae6fe664ba160af5e6184ed83c0c8294f1fc11c130cae1cfa6e9c62aeca8",
                                     5,
                                     "202f1938efff26b621642c31990d6789fee6fec2c576392398b47ab5cb332d1f",
                                     "ffe11c8a7a0637431eafe8c924ec1c965bd632ee5389d80e9b67b43356e836aa",
                                     36907};
inline constexpr std::array extremes{large_tables, large_group, many_matches, few_proofs};

inline constexpr std::string_view modulus = "73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001";

// The next three use the seed of `cases[0]`.

/// The record whose chunks run 0, 1, r - 1, 0, 1 ...
inline constexpr std::string_view extreme_chunks_extended =
    "f724cfbb7e5d878facb2f930ef1f7da8579f00af635ec92f6ecf54e3bc96a97c";
inline constexpr std::string_view extreme_chunks_encoded =
    "bda8da07d8c126ccd897bf267238cfcb4702b27551c0f8a79530d0db125b3226";

/// Record 1 with chunk 2 replaced by the mask of s-bucket 4, so that output chunk 3 is zero.
inline constexpr std::string_view zeroing_chunk = "3749ec298d602134294556ca5e0651694dbb3314ce0ef6a5a23037c3dba702da";
inline constexpr std::string_view zeroed_encoded = "0e6ced7da4ad83faba2cf317a8f7c836dc8842f745529e4d0ba161f305a5a2c7";

/// Record 1, withholding the proofs of the s-buckets that 3 divides.
inline constexpr std::string_view shortfall_encoded =
    "d05354967bdb4547a8bef9e51467291719e66614dd5f341282d99f0da3c692e4";
inline constexpr std::string_view shortfall_used = "3dd596950add5edb83ad8255980a2a59ba98ee9c63d80fffd2ee37ad0d36be9b";

struct MaskedProof {
  Proof proof;
  std::string_view mask;
};

/// For the seed of `cases[3]`, at challenges that need not be s-buckets.
inline constexpr std::array<MaskedProof, 4> single_proofs{{
    {{600426542,
      "e7a0b6a09787b5b8a2b649f6640a40089dfba1b02f2b60153379068d73ac2ceb238db9e7e8705ee9"
      "ea8122ea629c34247085ccf8a5205757b38eb709f350ffe99d587ec81785c55f1924962232c72af0"
      "ce4db70fcb5ce246b17537f0e1c0ccd31942c1d65bd3ec70cde72af17ad67f6bda4271cc543e9929"
      "612f6f41479abffc60b6ace8edf407849ec9ef85b8bf4863807fcac374315bcf0e866db8e2de7213"},
     "987a4d8a161fa08d505b2cc9decfd17f0ab837d12873b3477a350b463371d44c"},
    {{1011,
      "1247ba6def525cf9f916f673328a8387cf6c8b389baf106f04b0bb58d19abb47ae4de956d13ae3c0"
      "b94958067f3bdea621efce294134ffe97a6bda44674e2828e09db7b99b65227a33b43f5533a6d6b4"
      "c884c7411837f4c54e57500bdd91e186f54ca5f55cf30c79f98d649da122863ab17468449d88b2cf"
      "580b0cfb0c6a72c3a7b850a1da9aeda4906ce9d3df884031a68f44dd662a5ec71f5fc14c837542a5"},
     "51818440809597a1442c280fd71309d0c9b60efabac8078ed3d3cb2dc90f0e71"},
    {{650,
      "a303012c3b16f561f216e800682cb09d774d6ab0e2cc42d6b37ccbbca387ac2ce019bbeeafb124f0"
      "3575ec819ae880b0819e4e66ab6d2d5cd4ebb387990fba64508febb6cc48fcf226b2806ace3fd33a"
      "553da86b566fbf6d1198870b6e89a717017eda4575e2a6a946045f2d103279a3fab4e18ae5686619"
      "91baff81642aed7f1a186d8700c122776dfa2626bb982124932dff75958a327aa00c2cd449db3c1f"},
     "008c84ffc3d99e5590e6c80a764fa5a293f99e83eee8950ed027d57d9a77fcd5"},
    {{1232460437, ""}, ""},
}};

}  // namespace vectors
