export interface Finding {
  /** Only a `problem` fails the command. */
  level: 'ok' | 'warning' | 'problem';
  subject: string;
  text: string;
  fix?: string;
}

export const ok = (subject: string, text: string): Finding => ({ level: 'ok', subject, text });

export const warning = (subject: string, text: string, fix?: string): Finding => ({
  level: 'warning',
  subject,
  text,
  fix,
});

export const problem = (subject: string, text: string, fix?: string): Finding => ({
  level: 'problem',
  subject,
  text,
  fix,
});
