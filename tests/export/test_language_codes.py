import pytest

from edgemt.languages import match
from edgemt_export.checkpoints.language_codes import M2M_CODES, MBART_CODES, NLLB_CODES, name_codes

MBART = [code[:2] for code in MBART_CODES]


def reach(wanted, codes):
    named = name_codes(codes)
    return named.get(match(wanted, named))


@pytest.mark.parametrize("codes", [NLLB_CODES, M2M_CODES, MBART])
def test_every_code_can_be_asked_for(codes):
    named = name_codes(codes)
    assert {named[match(tag, named)] for tag in named} == set(codes)


@pytest.mark.parametrize(
    "case",
    """zh=zho_Hans zh-CN=zho_Hans zh-TW=zho_Hant zh-Hant=zho_Hant yue=yue_Hant pt-BR=por_Latn
    ar=arb_Arab arz=arz_Arab fa=pes_Arab fa-AF=prs_Arab ms=zsm_Latn id=ind_Latn tl=tgl_Latn
    fil=tgl_Latn no=nob_Latn nb=nob_Latn nn=nno_Latn ak=aka_Latn tw=twi_Latn sr=srp_Cyrl
    sr-Cyrl=srp_Cyrl ko=kor_Hang az=azj_Latn sq=als_Latn sw=swh_Latn ku=kmr_Latn ps=pbt_Arab
    he=heb_Hebr mn=khk_Cyrl ks-Deva=kas_Deva""".split(),  # noqa: SIM905
)
def test_nllb(case):
    wanted, code = case.split("=")
    assert reach(wanted, NLLB_CODES) == code


@pytest.mark.parametrize(
    ("wanted", "codes", "code"),
    [
        ("nso", M2M_CODES, "ns"),
        ("nb", M2M_CODES, "no"),
        ("fil", MBART, "tl"),
        ("zh-Hant", M2M_CODES, None),
        ("sr-Latn", NLLB_CODES, None),
        ("pt", ["pob", "por"], "por"),
        ("pt-BR", ["pob", "por"], "pob"),
        ("ro", ["mol", "ron"], "ron"),
        ("zh", ["cmn", "cmn_Hans", "cmn_Hant", "yue"], "cmn_Hans"),
        ("zh", ["cmn_Hans", "cmn", "cmn_Hant", "yue"], "cmn_Hans"),
        ("zh-TW", ["cmn", "cmn_Hans", "cmn_Hant", "yue"], "cmn_Hant"),
        ("ar", ["acm", "ara_Latn", "arz", "ara"], "ara"),
        ("sr", ["srp_Latn", "srp_Cyrl", "hrv"], "srp_Cyrl"),
        ("ms", ["ind", "zsm_Latn"], "zsm_Latn"),
    ],
)
def test_other_families(wanted, codes, code):
    assert reach(wanted, codes) == code
