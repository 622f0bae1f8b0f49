EMOJI = tuple(
    """
    🙂 😀 😄 😅 😊 😉 😎 🤓 🧐 🤔 😐 😕 😬 😮 😟 😢 😤 🤯 😴 🥳 🫡 🤖 👀 👂 👋 👍 👎 👏 🙌 🙏 💪 🤝 🧠 ✍️
    🔧 🛠️ 🔨 ⚙️ 🔍 🔎 🧪 🔬 🐛 🧹 🧩 🏗️ 🚧 🚀 📦 💻 📝 📖 📚 📊 📋 🗂️ 🎨 🔒 🔑 🌐 ☁️ 🔄 💬 📞
    ⏳ ⏸️ 💤 ☕ 💡 🎯 ✅ ❌ ⚠️ ❓ ❗ 🛑 🚨 🔥 ⚡ ✨ ⭐ 🎉 🏁 ❤️
    """.split()  # noqa: SIM905
)
PRESENTATION_SELECTOR = "\ufe0f"  # invisible, and often lost on the way
BY_BARE_FORM = {emoji.rstrip(PRESENTATION_SELECTOR): emoji for emoji in ("", *EMOJI)}


def listed_emoji(wish: str) -> str:
    if (emoji := BY_BARE_FORM.get(wish.rstrip(PRESENTATION_SELECTOR))) is None:
        raise ValueError(f"choose one of {' '.join(EMOJI)}, or an empty string for none")
    return emoji
