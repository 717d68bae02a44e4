// What the page says about each key, result and failure.

import { ScanError } from "./send.js";

/** @typedef {{ title: string, advice: string }} Explanation */

export const KEYS = {
  live: {
    name: "Live key",
    about: "A document that is read costs one credit. Any other result is free.",
    again: "Repeats the request under the same idempotency key, as a retry would. It is free.",
  },
  sandbox: {
    name: "Sandbox key",
    about: "Scans are free and nothing is stored, so there is no replay to see.",
    again: "A sandbox key stores nothing, so it gets no replay: the file is simply read again, for free.",
  },
  token: {
    name: "Client token",
    about: "A token can only scan, so the balance cannot be shown.",
    again: "Repeats the request under the same idempotency key. It spends no credit, and no use of the token.",
  },
};

/** @type {Record<string, Explanation>} */
const STATUSES = {
  no_document_found: {
    title: "No document found",
    advice: "Show the whole document, flat and in focus. On a card, the lines of <<< or the barcode are often on the back.",
  },
  unreadable: {
    title: "The document could not be read reliably",
    advice: "Nothing is guessed. Take another photo, without glare or fingers and with all four corners in view.",
  },
  unsupported_document: {
    title: "This kind of document is not supported",
    advice: "Try a passport, an identity card, a visa, a residence permit or a driving licence.",
  },
  rejected: {
    title: "The file was rejected",
    advice: "Send the documents of one person at a time.",
  },
};

const SAFE = "It is safe to try again: a retry is not charged again.";

/** @type {Record<string, Explanation>} */
const FAILURES = {
  empty_file: { title: "The file is empty", advice: "Choose another. Nothing was sent." },
  file_too_large: {
    title: "The file is too large",
    advice: isSecureContext
      ? "The limit is 25 MiB, and this browser cannot shrink it. Save only the page that you need, or save it as a JPEG."
      : "Over plain HTTP a browser can send only 4 MB, and this one cannot shrink the file. Take a photo, or open this page over HTTPS or on localhost.",
  },
  payload_too_large: {
    title: "The file is too large",
    advice: "Send a smaller picture, or only the page that you need. Nothing was charged.",
  },
  unsupported_media_type: {
    title: "This file cannot be opened",
    advice: "Send a whole JPEG, PNG, WebP, HEIC, TIFF or PDF that needs no password. Nothing was charged.",
  },
  unauthorized: {
    title: "The key was not accepted",
    advice: "It is mistyped or revoked. If scanonce serve has been restarted, open the new link that it printed.",
  },
  client_token_expired: { title: "The token has expired", advice: "Enter a new one. Nothing was charged for this try." },
  client_token_used_up: { title: "The token is used up", advice: "It has had all its scans. Enter a new one." },
  client_token_not_allowed: { title: "The token allows no more uploads", advice: "Enter a new one." },
  insufficient_credits: {
    title: "The account has no credit left",
    advice: "Its operator can add some with scanonce credits add. Then try again.",
  },
  idempotency_in_progress: { title: "The first try has not ended yet", advice: `Give it a little time. ${SAFE}` },
  idempotency_replay_unavailable: {
    title: "The result is no longer stored",
    advice: "This scan has run, but its result was deleted, has expired or was never kept. Choosing the file again starts a new scan, which is charged.",
  },
  rate_limited: { title: "The service is busy", advice: `Wait a moment. ${SAFE}` },
  engine_unavailable: { title: "The reader did not answer", advice: `The credit was returned. ${SAFE}` },
  no_answer: { title: "No answer came", advice: `Check your connection. ${SAFE}` },
  upload_failed: { title: "The upload did not go through", advice: `Check your connection. ${SAFE}` },
  upload_missing: { title: "The upload did not arrive", advice: SAFE },
};

/** A gateway's own answers have only a status. @type {Record<number, Explanation | undefined>} */
const GATEWAY = { 408: FAILURES.no_answer, 413: FAILURES.payload_too_large, 429: FAILURES.rate_limited };

/** For any status but `recognized`. @param {string} status @returns {Explanation} */
export function explainStatus(status) {
  return STATUSES[status] ?? { title: "The document was not read", advice: `The service says: ${status}` };
}

/** @param {unknown} error @returns {Explanation} */
export function explainFailure(error) {
  if (error instanceof DOMException && error.name === "AbortError") {
    return { title: "Cancelled", advice: `The scan may have finished all the same. ${SAFE}` };
  }
  if (!(error instanceof ScanError)) {
    return { title: "The browser could not read the file", advice: "Choose it again, or choose another." };
  }
  const known = FAILURES[error.code] ?? GATEWAY[error.status];
  if (known) return known;
  return error.temporary
    ? { title: "The service is having trouble", advice: `It is not your file. ${SAFE}` }
    : { title: "The request was refused", advice: "Nothing was charged." };
}

/** @param {number} number @param {string} unit */
export function count(number, unit) {
  return `${number.toLocaleString("en")} ${unit}${number === 1 ? "" : "s"}`;
}
