import { FormationError } from "./errors.js";
export declare const MAX_FILE_BYTES: number;
export declare const MAX_FILES = 10;
/** The query parameter by which a GET names a file. */
export declare const FILE_PARAMETER = "attachment";
/** @param {number} size */
export declare const base64Length: (size: number) => number;
/** @param {string} base64 */
export declare const decodedSize: (base64: string) => number;
/** @param {number} limit */
export declare const tooLarge: (limit: number) => FormationError;
/** Neither `Buffer` nor `FileReader` is everywhere. @param {Blob} file */
export declare function toBase64(file: Blob): Promise<string>;
/** @param {string | URL} proxyUrl @param {string} attachmentId */
export declare const fileUrl: (proxyUrl: string | URL, attachmentId: string) => string;
/** @param {string} url */
export declare const attachmentIdIn: (url: string) => string | null;
