// Behaviour that every page has. Each module listens on the document, so swapped-in fragments need no set-up.
import "./app-controls.js";
import "./app-dialogs.js";
import "./app-keys.js";
import "./app-panel.js";
import "./app-toasts.js";
import "./editor-search.js";
import "./filter.js";

// The server writes times in this zone.
document.cookie = `tz=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;
