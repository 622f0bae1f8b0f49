"""The local engine's voices, which the settings offer and calls speak with."""

# A language's first voice is its default. Agents take the others in turn.
VOICES = {
    "en": "en_US-ljspeech-medium en_US-john-medium en_US-kristin-medium en_US-bryce-medium en_US-norman-medium",
    "de": "de_DE-thorsten-medium de_DE-kerstin-medium",
    "ca": "ca_ES-upc_ona-medium",
    "cs": "cs_CZ-jirka-medium",
    "da": "da_DK-talesyntese-medium",
    "el": "el_GR-rapunzelina-medium",
    "es": "es_ES-davefx-medium",
    "fi": "fi_FI-harri-medium",
    "fr": "fr_FR-siwis-medium",
    "hu": "hu_HU-anna-medium",
    "id": "id_ID-news_tts-medium",
    "it": "it_IT-paola-medium",
    "nl": "nl_NL-pim-medium",
    "no": "no_NO-talesyntese-medium",
    "pl": "pl_PL-gosia-medium",
    "pt": "pt_BR-faber-medium",
    "ro": "ro_RO-mihai-medium",
    "ru": "ru_RU-denis-medium",
    "sk": "sk_SK-lili-medium",
    "sv": "sv_SE-nst-medium",
    "tr": "tr_TR-dfki-medium",
    "vi": "vi_VN-vais1000-medium",
}


def speakers_of(language: str) -> list[str]:
    return [name.split("-")[1] for name in VOICES[language].split()]
